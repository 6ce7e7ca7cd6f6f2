package schema

// Leaves fields to another controller. They are set when the object is created, and then keep their live values.
#IgnoreRule: {
	// The objects that it covers. Default: all.
	target?: #PatchTarget | #Ref

	// Field paths as `plan` prints them, such as `spec.template.spec.containers[web].image`. `*` matches any key or item.
	fields?: [...#Filled] | #Ref

	// A field manager. Every field that it has set is ignored.
	manager?: #Filled
}
