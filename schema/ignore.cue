package schema

// Leaves fields to another controller. They are sent when their object is created, and after that keep their live values.
#IgnoreRule: {
	// The objects, as for a patch. Default: all of the resource's objects.
	target?: #PatchTarget | #Ref

	// Paths as plan prints them, such as spec.template.spec.containers[web].image. A * matches any key or item.
	fields?: [...#Filled] | #Ref

	// A field manager. Whatever it has set is ignored.
	manager?: #Filled
}
