package schema

// Connection is a route to a cluster. The zero value is the current kubeconfig context.
type Connection struct {
	Context string `json:"context,omitempty"`
	// Kubeconfig is absolute, or relative to the stack's folder.
	Kubeconfig string `json:"kubeconfig,omitempty"`
	Sandbox    string `json:"sandbox,omitempty"`
	EKS        EKS    `json:"eks,omitzero"`

	// Registry is where built images go.
	Registry string `json:"registry,omitempty"`
	// ID, if set, is the UID that the cluster's kube-system Namespace must have.
	ID string `json:"id,omitempty"`
}

// EKS names an Amazon EKS cluster.
type EKS struct {
	Name    string `json:"name"`
	Region  string `json:"region,omitempty"`
	Profile string `json:"profile,omitempty"`
}
