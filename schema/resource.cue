package schema

#Kinds: {
	Deployment:  #Deployment
	Job:         #Job
	Manifest:    #Manifest
	ManifestSet: #ManifestSet
	HelmChart:   #HelmChart
	Stack:       #OtherStack
	Existing:    #Existing
}

// What each kind offers as ${id.output}. A Stack offers whatever that stack does, and a Manifest or an Existing also its outputs.
#Outputs: {
	// `host` is `NAME.NAMESPACE.svc`, and `internalUrl` is `http://HOST:PORT`.
	Deployment: ["name", "namespace", "serviceName", "serviceAccountName", "port", "host", "internalUrl", "url", "image"]

	// `name` is without the hash.
	Job: ["name", "namespace", "serviceAccountName", "image"]

	// Put `digest` in a pod annotation to roll the pods when the object changes.
	Manifest: ["apiVersion", "kind", "name", "namespace", "uid", "digest"]

	ManifestSet: ["namespace"]
	Existing: []
	HelmChart: ["releaseName", "namespace", "chartVersion"]
}

// Every resource has these fields and a `kind`, which is one of those below or one of your own.
#Common: {
	// Another cluster. It inherits no field of the stack's `cluster`.
	cluster?: #Connection | #Ref @from(cluster)

	// Ids of resources to apply first. A reference has the same effect, and a disabled id is ignored.
	dependsOn?: [...string] | #Ref

	// `false` is the same as leaving the resource out.
	enabled?: bool | #Ref @default(true)

	// Whether to wait until the resource is ready before applying its dependents.
	wait?: bool | #Wait | #Ref @default(false)

	// Readiness rules, which take precedence over the stack's.
	health?: [...#HealthRule] | #Ref

	// Fields to leave to other controllers, in addition to the stack's.
	ignore?: [...#IgnoreRule] | #Ref

	// Never delete its objects. They stay in the cluster when the resource is removed.
	retain?: bool | #Ref @default(false)

	// Refuse any run that would delete or recreate its objects, even `destroy`. To lift it, remove the field and apply.
	protect?: bool | #Ref @default(false)

	// Names of policy rules that do not apply to it.
	exempt?: [...#Filled] | #Ref
}

#Wait: {
	// The status condition that its custom resources must also report.
	condition!: #Filled
}
