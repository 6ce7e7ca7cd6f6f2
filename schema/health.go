package schema

// HealthRule replaces the default readiness rule for the objects that it targets.
type HealthRule struct {
	// Target is zero for all of the resource's objects.
	Target PatchTarget `json:"target,omitzero"`
	// Ready and Failed are CEL expressions over the live object. Failed may be empty.
	Ready  string `json:"ready"`
	Failed string `json:"failed,omitempty"`
}
