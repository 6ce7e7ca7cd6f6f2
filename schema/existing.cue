package schema

// An object that the stack reads, and never writes or deletes.
#Existing: {
	#Common
	kind: "Existing"

	// The object to read.
	object!: #ObjectName | #Ref

	// Output names and the field paths to read from the live object, such as `status.endpoint`. A Secret's values are decoded, and
	// stay secret.
	outputs?: #FieldOutputs | #Ref
}

#ObjectName: {
	// Its API version.
	apiVersion!: #Filled

	// Its kind.
	kind!: #Filled

	// Its name.
	name!: #Filled

	// Its namespace. Default: the stack's.
	namespace?: #Label | #Ref
}

// Each output's path, as plan prints one, such as status.endpoint.
#FieldOutputs: [#Word]: #Filled
