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
	Deployment: ["name", "namespace", "serviceName", "serviceAccountName", "port", "host", "internalUrl", "url", "image"]
	Job: ["name", "namespace", "serviceAccountName", "image"]
	Manifest: ["apiVersion", "kind", "name", "namespace", "uid", "digest"]
	ManifestSet: ["namespace"]
	Existing: []
	HelmChart: ["releaseName", "namespace", "chartVersion"]
}

// The fields of every resource.
#Common: {
	// A connection other than the stack's.
	cluster?: #Connection | #Ref @from(cluster)

	// Ids that come first, where no reference says so.
	dependsOn?: [...string] | #Ref

	// False is the same as leaving the resource out.
	enabled?: bool | #Ref @default(true)

	// Whether dependents wait until the resource is ready.
	wait?: bool | #Wait | #Ref @default(false)

	// When its objects count as ready. These rules come before the stack's.
	health?: [...#HealthRule] | #Ref

	// Fields that other controllers manage, besides those that the stack ignores.
	ignore?: [...#IgnoreRule] | #Ref

	// Whether its objects stay in the cluster when it is removed.
	retain?: bool | #Ref @default(false)

	// Whether a run that would delete or recreate its objects is refused.
	protect?: bool | #Ref @default(false)

	// The policy rules that are waived for it.
	exempt?: [...#Filled] | #Ref
}

#Wait: {
	// The condition that the resource's custom resources must show.
	condition!: #Filled
}
