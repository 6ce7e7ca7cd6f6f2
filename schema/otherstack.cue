package schema

// Reads the outputs of another stack, and creates nothing. Its `cluster` is the one with that stack's state, and defaults to
// the one with this stack's.
#OtherStack: {
	#Common
	kind: "Stack"

	// The other stack's name.
	stack!: #Label | #Ref

	// Its stage. Default: this stack's.
	stage?: #Label | #Ref

	// The namespace of its state. Default: this stack's.
	stateNamespace?: #Label | #Ref
}
