package schema

// Replaces the default readiness rule for the objects that it targets.
#HealthRule: {
	// The objects to check, as for a patch. Default: all of the resource's objects.
	target?: #PatchTarget | #Ref

	// A CEL expression over the live object, such as status.phase == "Healthy". A missing field makes it false.
	ready!: #Filled

	// A CEL expression that ends a wait at once with an error.
	failed?: #Filled
}
