package schema

// One object, applied as written.
#Manifest: {
	#Common
	kind: "Manifest"

	// The object. If it is namespaced and names no namespace, it gets the stack's.
	manifest!: #Object | #Ref @late(all)

	// `false` allows SOPS ciphertext as a value, for an application that decrypts it.
	decrypt?: false | #Ref

	// Output names and the field paths to read from the live object, such as `status.endpoint`. A Secret's values are decoded, and
	// stay secret.
	outputs?: #FieldOutputs | #Ref
}

#Object: {
	apiVersion!: #Filled @late(none)
	kind!:       #Filled @late(none)
	metadata!: {
		name!:      #Filled @late(none)
		namespace?: string  @late(none)
		...
	} | #Ref
	...
}

// Every object in a file, a folder or a kustomization. References in those files are not expanded.
#ManifestSet: {
	#Common
	kind: "ManifestSet"

	// A file, a kustomization's folder, or a folder of `.yaml`, `.yml` and `.json` files at any depth. With `git`, a path in that
	// repository.
	path?: #Filled @input() @unless(git)

	// The HTTP or HTTPS address of one file, in place of `path`.
	url?: #Filled

	// The address of a git repository.
	git?: #Filled

	// With `git`: a branch, tag or commit. Default: the default branch.
	ref?: #Text | #OwnRefs

	// The namespace for objects that name none. Default: the stack's.
	namespace?: #Label | #Ref @from(namespace)

	// Patches for the objects.
	patches?: [...#Patch] | #Ref

	// Whether SOPS files are decrypted. Default: all but custom resources.
	decrypt?: bool | #Ref
}

// A patch, as in a kustomization. One that matches no object is an error.
#Patch: {
	// The objects to patch. Default: the one that the patch names.
	target?: #PatchTarget | #Ref

	// A strategic merge patch or a JSON patch, as a string or inline.
	patch!: string | {...} | [...]
}

// Selects objects, as in a kustomization. An object must match every field that is set.
#PatchTarget: {
	// The API group.
	group?: string

	// The API version.
	version?: string

	// The kind.
	kind?: string

	// The name, or a regular expression.
	name?: string

	// The namespace, or a regular expression.
	namespace?: string

	// A label selector, such as `app=web`.
	labelSelector?: string

	// A selector for annotations.
	annotationSelector?: string
}
