package schema

// Workload is what a resource's pods need from outside the cluster.
type Workload struct {
	// Name is the workload's, and its ServiceAccount's.
	Name     string       `json:"name"`
	Image    *ImageSource `json:"image,omitempty"`
	Identity *Identity    `json:"identity,omitempty"`
}

// ImageSource is an image to build, from either Main or Context.
// Paths are absolute, or relative to the stack's folder.
type ImageSource struct {
	Main       string            `json:"main,omitempty"`
	BaseImage  string            `json:"baseImage,omitempty"`
	Context    string            `json:"context,omitempty"`
	Dockerfile string            `json:"dockerfile,omitempty"`
	BuildArgs  map[string]string `json:"buildArgs,omitempty"`
	Platform   string            `json:"platform"`
	// Fingerprint covers what the build reads, and nothing else.
	Fingerprint string `json:"fingerprint"`
}

// Identity is the cloud permissions of a workload's pods.
type Identity struct {
	ManagedPolicyARNs []string `json:"managedPolicyArns"`
}
