package schema

// One object, sent as written.
#Manifest: {
	#Common
	kind: "Manifest"

	// The object. A namespaced one that names no namespace gets the stack's.
	manifest!: #Object | #Ref @late(all)

	// False lets a Secret's key have SOPS ciphertext as its value, for an application that decrypts it.
	decrypt?: false | #Ref

	// Fields of the live object, as late values. A Secret's are decoded, and are secrets.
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

// Every object in a file, a folder or a kustomization.
#ManifestSet: {
	#Common
	kind: "ManifestSet"

	// A file, a folder of .yaml, .yml and .json files, or a folder with a kustomization. With git, a path in that repository.
	path?: #Filled @input() @unless(git)

	// The https:// or http:// address of a file, in place of path.
	url?: #Filled

	// The address of a git repository.
	git?: #Filled

	// A branch, a tag or a commit of git. Default: the default branch.
	ref?: #Text | #OwnRefs

	// For the objects that name none. Default: the stack's namespace.
	namespace?: #Label | #Ref @from(namespace)

	// Laid over the objects, as in a kustomization.
	patches?: [...#Patch] | #Ref

	// Whether SOPS files are decrypted. Default: all but custom resources, which an operator may decrypt.
	decrypt?: bool | #Ref
}

#Patch: {
	// The objects to patch. Default: the one that the patch names.
	target?: #PatchTarget | #Ref

	// A strategic merge patch or a JSON patch, as text or written out.
	patch!: string | {...} | [...]
}

#PatchTarget: {
	group?:              string
	version?:            string
	kind?:               string
	name?:               string
	namespace?:          string
	labelSelector?:      string
	annotationSelector?: string
}
