package schema

// A Helm chart, rendered by the Helm library.
#HelmChart: {
	#Common
	kind: "HelmChart"

	// A folder or .tgz (starting with . or /), an oci:// address, or a name in repo. With git, a path in that repository.
	chart!: #Filled @input(dotted) @unless(git)

	// The URL of a chart repository.
	repo?: #Filled

	// The version of a remote chart, or a range such as ^1.10. Default: any stable version.
	version?: #Text

	// The address of a git repository that holds the chart.
	git?: #Filled

	// A branch, a tag or a commit of git. Default: the default branch.
	ref?: #Text | #OwnRefs

	// The SHA-256 of a remote chart's archive. It is trusted in place of the repository's index.
	digest?: #Digest | #Ref

	// Default: the id.
	releaseName?: #ReleaseName | #Ref @from(id)

	// Default: the stack's namespace.
	namespace?: #Label | #Ref @from(namespace)

	// Values files, merged in order.
	valuesFiles?: [...#Filled | #ValuesFile] | #Ref @input()

	// Merged over the values files. null removes a default of the chart.
	values?: {...} | #Ref @late(all)

	// Laid over the render, as in a kustomization.
	patches?: [...#Patch] | #Ref

	// Whether the Namespace is one of the resource's objects, and is deleted with it.
	createNamespace?: bool | #Ref @default(false)

	// Whether the chart's crds folder is applied.
	includeCrds?: bool | #Ref @default(true)

	// Whether hooks run. With "wait", the post- hooks run before the objects are awaited, not after.
	hooks?: bool | "wait" | #Ref @default(true)

	// False lets a Secret's key have SOPS ciphertext as its value, for an application that decrypts it. Values files are still decrypted.
	decrypt?: false | #Ref
}

#ValuesFile: {
	path!: #Filled

	// Whether the file may be missing.
	optional?: bool | #Ref
}

#ReleaseName: =~"^[a-z0-9]([a-z0-9.-]{0,51}[a-z0-9])?$" |
	error("must be at most 53 lower-case letters, digits, - or ., with a letter or digit at each end")

#Digest: =~"^sha256:[0-9a-f]{64}$" |
	error("must be sha256: and 64 lower-case hexadecimal digits")
