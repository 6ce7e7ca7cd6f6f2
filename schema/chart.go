package schema

// Chart is a Helm chart with all that a render needs, so that a plan stands alone.
type Chart struct {
	// Files are the chart's and its dependencies', sorted by name.
	Files       []File `json:"files"`
	ReleaseName string `json:"releaseName"`
	// Values are the values files and the inline values, merged. LateValues point into them.
	Values     map[string]any `json:"values,omitempty"`
	LateValues []LateValue    `json:"holes,omitempty"`
	// Integers are numbers from --set. Templates get them as integers, as with `helm --set`,
	// and every other number as a float, which they would print as 1.234567e+06.
	Integers    []int64 `json:"integers,omitempty"`
	Patches     []Patch `json:"patches,omitempty"`
	IncludeCRDs bool    `json:"includeCrds"`
	Hooks       bool    `json:"hooks"`
	// AwaitHooks runs the post- hooks before the other objects are awaited, not after.
	AwaitHooks bool `json:"awaitHooks,omitempty"`
}

// File is one file of a chart. Its name uses forward slashes.
type File struct {
	Name string `json:"name"`
	Data []byte `json:"data"`
}

// Patch is a strategic merge patch or a JSON patch, as in a kustomization.
type Patch struct {
	Target PatchTarget `json:"target,omitzero"`
	Patch  string      `json:"patch"`
	Source Position    `json:"source"`
}

// PatchTarget picks the objects that a patch is laid over.
type PatchTarget struct {
	Group              string `json:"group,omitempty"`
	Version            string `json:"version,omitempty"`
	Kind               string `json:"kind,omitempty"`
	Name               string `json:"name,omitempty"`
	Namespace          string `json:"namespace,omitempty"`
	LabelSelector      string `json:"labelSelector,omitempty"`
	AnnotationSelector string `json:"annotationSelector,omitempty"`
}
