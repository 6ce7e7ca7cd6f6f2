package schema

// An object that the stack reads, and never writes or deletes.
#Existing: {
	#Common
	kind: "Existing"

	// The object to read.
	object!: #ObjectName | #Ref

	// Fields of the live object, as late values. A Secret's are decoded, and are secrets.
	outputs?: #FieldOutputs | #Ref
}

#ObjectName: {
	apiVersion!: #Filled
	kind!:       #Filled
	name!:       #Filled

	// Default: the stack's namespace.
	namespace?: #Label | #Ref
}

// Each output's path, as plan prints one, such as status.endpoint.
#FieldOutputs: [#Word]: #Filled
