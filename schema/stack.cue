package schema

// Alchemy reads these attributes:
//
//	@default(v) the field's default; one marked with * would cancel a param's own
//	@from(x)    the default is the resource's id, or the stack's namespace or cluster
//	@unless(x)  the default is not filled in where the map x is given
//	@late(x)    late values may go here: all of them, the public ones, or none
//	@input()    the value names local files that the stack reads; with (dotted), only if it starts with a dot

// The top level of a stack.
#Settings: {
	// With the stage, it names the state.
	name!: #Label | #Ref

	// Where resources go that name no namespace.
	namespace?: #Label | #Ref @default("default")

	// The default connection. Without it, the current kubeconfig context.
	cluster?: #Connection | #Ref

	// Where the state Secret lives.
	state?: #State | #Ref

	// YAML, JSON or dotenv files, encrypted with SOPS or not. Each key is a ${secret.KEY}, and a later file wins.
	secrets?: [...#Filled] | #Ref

	// How many revisions are kept to roll back to. Default: 10. With 0, none is.
	history?: int & >=0 & <=1000 | #Ref

	// Makes --refresh the default: plan and apply also compare the unchanged resources with the cluster.
	refresh?: bool | #Ref

	// When objects count as ready, for every resource.
	health?: [...#HealthRule] | #Ref

	// Fields that other controllers manage, for every resource.
	ignore?: [...#IgnoreRule] | #Ref

	// Named values, with their defaults. A stage or --set overrides them.
	params?: [#Word]: _

	// Overrides by stage name, or by a pattern such as pr-*.
	stages?: {
		// False makes --stage required.
		default?: #Stage | null | false | error("must be false, or a map of overrides")

		[#OtherStage]: #Stage | null
	}

	// YAML or JSON files, or globs, with more resources, params, outputs and overrides.
	include?: [...#Filled]

	// CUE packages that define kinds: folders, or import paths.
	kinds?: [...#Filled]

	// CUE packages whose rules every object must meet: folders, or import paths.
	policies?: [...#Filled]

	// Values for other stacks and for scripts, recorded with the state.
	outputs?: [#Word]: _

	// The resources, by id.
	resources!: [#Id]: _
}

// The top level of a file that a stack includes.
#Included: {
	// More resources.
	resources?: [#Id]: _

	// More params.
	params?: [#Word]: _

	// More outputs.
	outputs?: [#Word]: _

	// Overrides of this file's own resources and params.
	stages?: [#StagePattern]: {params?: {...} | null, resources?: {...} | null} | null

	// Further files, relative to this one.
	include?: [...#Filled]
}

#State: {
	// The namespace of the state Secret.
	namespace?: #Label | #Ref @default("default")

	// The cluster of the state Secret. Default: the stack's.
	cluster?: #Connection | #Ref @from(cluster)
}

// A stage is a merge patch over the stack: null removes a field.
#Stage: {
	// The stage that this one is laid over.
	extends?: #Filled

	// With --stages: the stages, or patterns, that are applied and ready before this one starts.
	after?: [...#Filled]

	// Other values for the stack's params.
	params?: {...} | null

	// Another default namespace.
	namespace?: string | null

	// Merged over the stack's cluster.
	cluster?: {...} | string | null

	// Merged over the stack's state.
	state?: {...} | string | null

	// In place of the stack's secrets.
	secrets?: [...] | string | null

	// Another number of revisions to keep.
	history?: int | string | null

	// Whether --refresh is the default in this stage.
	refresh?: bool | string | null

	// In place of the stack's health rules.
	health?: [...] | string | null

	// In place of the stack's ignore rules.
	ignore?: [...] | string | null

	// Merged over the stack's resources.
	resources?: {...} | null
}

// A connection is a kubeconfig context, a sandbox or an EKS cluster.
#Connection: {
	// A context of the kubeconfig. Default: the current one.
	context?: #Filled

	// The kubeconfig file. Default: KUBECONFIG, then ~/.kube/config.
	kubeconfig?: #Filled @input()

	// The name of a local sandbox.
	sandbox?: #Label | #Ref

	// An Amazon EKS cluster.
	eks?: #EKS | #Ref

	// Where built images go, such as ghcr.io/acme.
	registry?: #Filled

	// The UID of the kube-system Namespace. Any other cluster is refused.
	id?: #Filled
}

#EKS: {
	// The cluster's name.
	name!: #Filled

	// Default: the AWS SDK's.
	region?: #Filled

	// A profile of the AWS configuration.
	profile?: #Filled
}
