package schema

// Alchemy reads these attributes:
//
//	@default(v) the field's default; one marked with * would cancel a param's own
//	@from(x)    the default is the resource's id, or the stack's namespace or cluster
//	@unless(x)  the default is not filled in where the map x is given
//	@late(x)    late values may go here: all of them, the public ones, or none
//	@input()    the value names local files that the stack reads; with (dotted), only if it starts with a dot

// The top level of a stack file. Fields that start with `x-` are ignored, so they can hold YAML anchors.
#Settings: {
	// The stack's name. Together with the stage, it names the state.
	name!: #Label | #Ref

	// The namespace for resources that name none. The kubeconfig's namespace is never used.
	namespace?: #Label | #Ref @default("default")

	// The cluster for resources that name none. Default: the current context.
	cluster?: #Connection | #Ref

	// Where the state Secret is stored.
	state?: #State | #Ref

	// YAML, JSON or dotenv files, optionally encrypted with SOPS. Each key becomes `${secret.KEY}`, and a later file wins.
	secrets?: [...#Filled] | #Ref

	// How many revisions to keep for rollbacks, from 0 to 1000. Default: `10`.
	history?: int & >=0 & <=1000 | #Ref

	// Makes `--refresh` the default. Default: `false`.
	refresh?: bool | #Ref

	// Readiness rules for every resource.
	health?: [...#HealthRule] | #Ref

	// Fields to leave to other controllers, in every resource.
	ignore?: [...#IgnoreRule] | #Ref

	// Named values with their defaults, used as `${params.NAME}`. A stage or `--set` overrides them.
	params?: [#Word]: _

	// Overrides by stage name or by a pattern such as `pr-*`. `default: false` makes `--stage` required.
	stages?: {
		// False makes --stage required.
		default?: #Stage | null | false | error("must be false, or a map of overrides")

		[#OtherStage]: #Stage | null
	}

	// YAML or JSON files, or globs, with more resources, params, outputs and stage overrides.
	include?: [...#Filled]

	// CUE packages that define your own kinds, as folders or import paths.
	kinds?: [...#Filled]

	// CUE packages with rules that every object must meet, as folders or import paths.
	policies?: [...#Filled]

	// Values to record in the state, for scripts and other stacks.
	outputs?: [#Word]: _

	// The resources by id. An id is a letter, then letters, digits, `-` or `_`. `params`, `secret` and `stack` are reserved.
	resources!: [#Id]: _
}

// The top level of a file that `include` names.
#Included: {
	// More resources.
	resources?: [#Id]: _

	// More params.
	params?: [#Word]: _

	// More outputs.
	outputs?: [#Word]: _

	// Overrides of this file's own resources and params.
	stages?: [#StagePattern]: {params?: {...} | null, resources?: {...} | null} | null

	// More files, relative to this one.
	include?: [...#Filled]
}

#State: {
	// The namespace of the state Secret.
	namespace?: #Label | #Ref @default("default")

	// The cluster of the state Secret. Default: the stack's.
	cluster?: #Connection | #Ref @from(cluster)
}

// A stage is a merge patch over the stack: maps merge, a list replaces a list, and `null` removes a field.
#Stage: {
	// Another stage whose overrides apply first.
	extends?: #Filled

	// With `--stages`: the stages or patterns that must be applied and ready before this one starts.
	after?: [...#Filled]

	// Overrides params.
	params?: {...} | null

	// Replaces `namespace`.
	namespace?: string | null

	// Merged over `cluster`.
	cluster?: {...} | string | null

	// Merged over `state`.
	state?: {...} | string | null

	// Replaces `secrets`.
	secrets?: [...] | string | null

	// Replaces `history`.
	history?: int | string | null

	// Replaces `refresh`.
	refresh?: bool | string | null

	// Replaces `health`.
	health?: [...] | string | null

	// Replaces `ignore`.
	ignore?: [...] | string | null

	// Merged over `resources`. An entry with a `kind` may add a resource.
	resources?: {...} | null
}

// How to reach a cluster: a kubeconfig context, a sandbox or EKS. Use only one of the three.
#Connection: {
	// A kubeconfig context. Default: the current one.
	context?: #Filled

	// The kubeconfig file. Default: as in kubectl.
	kubeconfig?: #Filled @input()

	// The name of a local sandbox.
	sandbox?: #Label | #Ref

	// An Amazon EKS cluster.
	eks?: #EKS | #Ref

	// The registry that built images are pushed to, such as `ghcr.io/acme`. Required for builds, except on EKS.
	registry?: #Filled

	// The UID of the cluster's `kube-system` Namespace. Any other cluster is refused.
	id?: #Filled
}

#EKS: {
	// The cluster's name.
	name!: #Filled

	// The AWS region. Default: the AWS SDK's.
	region?: #Filled

	// A profile in the AWS configuration.
	profile?: #Filled
}
