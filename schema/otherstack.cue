package schema

// The outputs of another stack, as late values. It makes nothing.
// Its cluster is the one that holds that stack's state, and by default this one's.
#OtherStack: {
	#Common
	kind: "Stack"

	// The other stack's name.
	stack!: #Label | #Ref

	// Default: this stack's stage.
	stage?: #Label | #Ref

	// The namespace of its state. Default: that of this stack's.
	stateNamespace?: #Label | #Ref
}
