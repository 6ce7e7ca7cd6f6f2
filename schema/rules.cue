package schema

// The rules between fields. Each takes a value as it is written, with no defaults, and lists its errors.
// Any field may still be a reference, so a rule tests a value's type before it compares it.
#Rules: {
	Deployment: #DeploymentRules
	Job:        #JobRules
	Connection: #ConnectionRules
}

#RuleSet: {
	it: _

	// The connection that a resource goes to: its own, or the stack's.
	connection: _

	// at leads to the offending field, and is empty for the whole value.
	errors: [...{at: [...string], message: string, fix?: string}]
}

#WorkloadRules: #RuleSet & {
	it:         _
	connection: _
	let sources = [for f in ["image", "context", "main"] if it[f] != _|_ {f}]
	let built = [for f in sources if f != "image" {f}]
	let isKnown = (connection & string) == _|_
	errors: [
		if len(sources) == 0 {at: [], message: "needs an image", fix: "set one of image, context and main"},
		if len(sources) > 1 {at: [sources[1]], message: "cannot go with \(sources[0])", fix: "keep one of image, context and main"},
		if len(sources) == 1 if len(built) == 1 if isKnown if connection.registry == _|_ if connection.eks == _|_ {
			at:      built
			message: "a built image needs a registry to go to"
			fix:     "set cluster.registry, such as cluster: {registry: ghcr.io/acme}"
		},
		for f, needed in {dockerfile: "context", buildArgs: "context", baseImage: "main"}
		if len(sources) > 0 if it[f] != _|_ if it[needed] == _|_ {at: [f], message: "has no effect without \(needed)"},
		if len(sources) > 0 if len(built) == 0 if it.platform != _|_ {at: ["platform"], message: "has no effect without context or main"},
		if it.identity != _|_ if isKnown if connection.eks == _|_ {
			at: ["identity"]
			message: "needs an EKS cluster"
			fix:     "set cluster.eks, or remove identity in the stages that are elsewhere"
		},
	]
}

#DeploymentRules: #RuleSet & {
	R=it:         _
	C=connection: _
	let isWorker = (R.port & false) != _|_
	errors: [
		for e in (#WorkloadRules & {it: R, connection: C}).errors {e},
		if R.replicas != _|_ if R.autoscale != _|_ {
			at: ["replicas"]
			message: "cannot go with autoscale, which sets the number of pods"
			fix:     "remove replicas; in a stage, write replicas: null"
		},
		if (R.autoscale.min & int) != _|_ if (R.autoscale.max & int) != _|_ if R.autoscale.min > R.autoscale.max {
			at: ["autoscale", "max"]
			message: "must be at least min, which is \(R.autoscale.min)"
		},
		for f in ["serviceType", "serviceAnnotations"] if isWorker if R[f] != _|_ {at: [f], message: "has no effect without a Service, and port is false"},
		if !isWorker if R.ports.http != _|_ {at: ["ports", "http"], message: "this is the name of the main port", fix: "set port instead"},
	]
}

#JobRules: #RuleSet & {
	R=it:         _
	C=connection: _
	errors: [
		for e in (#WorkloadRules & {it: R, connection: C}).errors {e},
		for f in ["timeZone", "concurrencyPolicy", "suspend"] if R.schedule == _|_ if R[f] != _|_ {at: [f], message: "has no effect without schedule"},
	]
}

#ConnectionRules: #RuleSet & {
	it: _
	let forms = [for f in ["sandbox", "eks", "context", "kubeconfig"] if it[f] != _|_ {f}]
	errors: [
		if len(forms) > 1 if forms[0] != "context" {
			at: [forms[0]]
			message: "cannot go with \(forms[1]): a cluster is a kubeconfig context, a sandbox or an EKS cluster"
			fix:     "keep one; in a stage, \(forms[1]): null removes the other"
		},
	]
}
