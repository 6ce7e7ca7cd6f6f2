package schema

// A Helm chart. Alchemy renders it with Helm's library and applies the objects itself.
#HelmChart: {
	#Common
	kind: "HelmChart"

	// A folder or `.tgz` that starts with `.` or `/`, an `oci://` address, a name in `repo`, or a path in `git`.
	chart!: #Filled @input(dotted) @unless(git)

	// The URL of a chart repository, or a name from `helm repo add`.
	repo?: #Filled

	// The version of a remote chart, or a range such as `^1.10`. Default: any stable version.
	version?: #Text

	// The address of a git repository that holds the chart.
	git?: #Filled

	// With `git`: a branch, tag or commit. Default: the default branch.
	ref?: #Text | #OwnRefs

	// The only archive of a remote chart to accept, as `sha256:…`. It overrides the repository's index.
	digest?: #Digest | #Ref

	// The release name. Changing it replaces the resource. Default: the id.
	releaseName?: #ReleaseName | #Ref @from(id)

	// The release namespace. Changing it replaces the resource. Default: the stack's.
	namespace?: #Label | #Ref @from(namespace)

	// Values files, merged in order as Helm does.
	valuesFiles?: [...#Filled | #ValuesFile] | #Ref @input()

	// Values, merged over the files. `null` removes one of the chart's defaults.
	values?: {...} | #Ref @late(all)

	// Patches for the rendered objects.
	patches?: [...#Patch] | #Ref

	// Whether to create the Namespace. It is deleted with the resource, unless it existed before.
	createNamespace?: bool | #Ref @default(false)

	// Whether to apply the chart's `crds` folder. Unlike Helm, Alchemy also updates and deletes those CRDs.
	includeCrds?: bool | #Ref @default(true)

	// Whether hooks run. With `wait`, the `post-` hooks run before Alchemy waits for the objects, not after.
	hooks?: bool | "wait" | #Ref @default(true)

	// `false` allows SOPS ciphertext as a value. Values files are still decrypted.
	decrypt?: false | #Ref
}

#ValuesFile: {
	// The file.
	path!: #Filled

	// Whether the file may be missing.
	optional?: bool | #Ref
}

#ReleaseName: =~"^[a-z0-9]([a-z0-9.-]{0,51}[a-z0-9])?$" |
	error("must be at most 53 lower-case letters, digits, - or ., with a letter or digit at each end")

#Digest: =~"^sha256:[0-9a-f]{64}$" |
	error("must be sha256: and 64 lower-case hexadecimal digits")
