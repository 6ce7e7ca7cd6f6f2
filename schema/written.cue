package schema

// This file serves a stack as it is written. Alchemy checks a stack once its
// references are filled in, against the other files.

// A stack is a named set of resources.
#Stack: {
	#Settings

	resources!: [#Id]: #Resource

	// Embedding #Stack in a file opens it at every depth. This closes the resources again.
	_closed: {for id, r in resources {(id): #Resource & r}}

	#Refs
}

// Text with a reference in it, which may stand for a value of any type.
#Ref: =~#"\$\{[A-Za-z][A-Za-z0-9_-]*\.[A-Za-z0-9_-]+\}"#

// What Alchemy adds to a CUE stack.
#Refs: {
	stack: stage: *"default" | string
	resources?: [Id=string]: {
		kind!: _
		ref: {for name, outputs in #Outputs if name == kind for output in outputs {(output): "${\(Id).\(output)}"}}
	}
}

#Common: ref?: [string]: string

#Resource: {
	kind!: or([for name, _ in #Kinds {name}])
	ref?: [string]: string
	for name, definition in #Kinds if name == kind {definition}
}
