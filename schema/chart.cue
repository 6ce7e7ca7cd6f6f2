package schema

// A Helm chart, rendered by the Helm library.
#HelmChart: {
	#Common
	kind: "HelmChart"

	// A folder or .tgz (starting with . or /), an oci:// address, or a name in repo.
	chart!: #Filled @input(dotted)

	// The URL of a chart repository.
	repo?: #Filled

	// The exact version of a remote chart.
	version?: #Text

	// The SHA-256 of a remote chart's archive. It is trusted in place of the repository's index.
	digest?: #Digest | #Ref

	// Default: the id.
	releaseName?: #ReleaseName | #Ref @from(id)

	// Default: the stack's namespace.
	namespace?: #Label | #Ref @from(namespace)

	// Values files, merged in order.
	valuesFiles?: [...#Filled] | #Ref @input()

	// Merged over the values files. null removes a default of the chart.
	values?: {...} | #Ref @late(all)

	// Laid over the render, as in a kustomization.
	patches?: [...#Patch] | #Ref

	// Whether the Namespace is one of the resource's objects, and is deleted with it.
	createNamespace?: bool | #Ref @default(false)

	// Whether the chart's crds folder is applied.
	includeCrds?: bool | #Ref @default(true)

	// Whether hooks are applied. With "wait" they are also awaited, as by Helm with no --wait.
	hooks?: bool | "wait" | #Ref @default(true)
}

#ReleaseName: =~"^[a-z0-9]([a-z0-9.-]{0,51}[a-z0-9])?$" |
	error("must be at most 53 lower-case letters, digits, - or ., with a letter or digit at each end")

#Digest: =~"^sha256:[0-9a-f]{64}$" |
	error("must be sha256: and 64 lower-case hexadecimal digits")
