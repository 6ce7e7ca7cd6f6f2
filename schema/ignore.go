package schema

// IgnoreRule leaves fields of the objects that it targets to other controllers, once those objects exist.
type IgnoreRule struct {
	// Target is zero for all of the resource's objects.
	Target PatchTarget `json:"target,omitzero"`
	// Fields are paths as plans print them, in which * matches any key or item.
	Fields []string `json:"fields,omitempty"`
	// Manager names a field manager, whose fields are all ignored.
	Manager string `json:"manager,omitempty"`
}
