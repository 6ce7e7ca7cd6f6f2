package state

// Atomic is what a stack declared in an object's atomic maps and lists, such as a Service's selector. The server records one
// owner for each as a whole, so only this tells a controller's part in one from the stack's. It is kept only under an ignore rule with a manager.
type Atomic struct {
	// Declared has a keyed digest of each scalar in such a map, and of each item of such a list, by path.
	Declared map[string][]string `json:"declared,omitempty"`
	// Shared are the paths of those that the manager has edited. Alchemy's next write may take their ownership from it.
	Shared []string `json:"shared,omitempty"`
}
