package schema

// Replaces the default readiness check for the objects that it targets.
#HealthRule: {
	// The objects to check. Default: all.
	target?: #PatchTarget | #Ref

	// A CEL expression over the live object, such as `status.phase == "Healthy"`. A missing field makes it false.
	ready!: #Filled

	// A CEL expression that fails a wait immediately when it is true.
	failed?: #Filled
}
