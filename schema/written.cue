package schema

// This file serves a stack as it is written. Alchemy checks a stack once its
// references are filled in, against the other files.

// A stack is a named set of resources.
#Stack: {
	#Settings

	resources!: [#Id]: #Resource

	// Embedding #Stack in a file opens it at every depth. This closes the resources again.
	_closed: {for id, r in resources {(id): #Resource & r}}
	_ids: [for id, _ in resources {#Id & id}]

	// A resource that one of the user's definitions closes goes without its ref.
	stack: stage: *"default" | string
	resources!: [Id=string]: *{kind!: _, ref: *(#RefsOf & {id: Id, of: kind}).refs | #Text} | {...}

	// A home for anchors.
	[=~"^x-"]: _

	// Declared again so that the rules below can name them.
	cluster?: _
	state?:   _
	let connections = [if cluster != _|_ {cluster}, if state.cluster != _|_ {state.cluster}, for r in resources if r.cluster != _|_ {r.cluster}]
	_rules: {
		for id, r in resources if (r.enabled & false) == _|_ if #Rules[r.kind] != _|_
		let given = {it: r, connection: [if r.cluster != _|_ {r.cluster}, if cluster != _|_ {cluster}, false][0]}
		for e in (#Rules[r.kind] & given).errors {
			(id): ([for step in e.at {step}, "kind"][0]): error(e.message)
		}
	}
	_connections: [for c in connections for e in (#ConnectionRules & {it: c}).errors {(e.at[0]): error(e.message)}]
}

// Text with a reference in it, which may stand for a value of any type.
#Ref: =~#"\$\{([A-Za-z][A-Za-z0-9_-]*|params(\.[A-Za-z0-9_-]+)+)\.[A-Za-z0-9_-]+\}"#

// What Alchemy adds to a CUE stack.
#Refs: {
	stack: stage: *"default" | string
	resources?: [Id=string]: {
		kind!: _
		ref: *{for name, outputs in #Outputs if name == kind for output in outputs {(output): "${\(Id).\(output)}"}} | #Text
	}
}

#RefsOf: {
	id: string
	of: _
	refs: {for name, outputs in #Outputs if name == of for output in outputs {(output): "${\(id).\(output)}"}}
}

// A resource's ref holds its references, unless the resource sets it to a git ref.
#OwnRefs: [string]: string

#Common: ref?: *#OwnRefs | #Text

#Resource: {
	kind!: or([for name, _ in #Kinds {name}])
	ref?: *#OwnRefs | #Text
	for name, definition in #Kinds if name == kind {definition}
}
