package schema

// A Deployment with its Service and ServiceAccount.
#Deployment: {
	#Workload
	kind: "Deployment"

	// The number of pods. It is sent on every apply, unless autoscale is set.
	replicas?: #Count | #Ref @default(1) @unless(autoscale)

	// Makes a HorizontalPodAutoscaler, in place of replicas.
	autoscale?: #Autoscale | #Ref

	// The main port, named http and given as PORT. False makes a worker, with no Service.
	port?: #MainPort | #Ref @default(8080)

	// Further ports, by name.
	ports?: {[#PortName]: #Port | #ProtocolPort | #Ref} | #Ref

	// The labels that select the pods. Default: app.kubernetes.io/name: NAME.
	selector?: #Texts | #Ref

	// The Service's type.
	serviceType?: "ClusterIP" | "NodePort" | "LoadBalancer" | #Ref @default("ClusterIP")

	// The Service's annotations.
	serviceAnnotations?: #Texts | #Ref @late(all)

	// When a pod may take traffic.
	readinessProbe?: #Probe | #Ref @late(all)

	// When a container is restarted.
	livenessProbe?: #Probe | #Ref @late(all)

	// When the other probes begin.
	startupProbe?: #Probe | #Ref @late(all)

	// How old pods are replaced.
	strategy?: #Strategy | #Ref

	// How long a pod must be ready to count as available.
	minReadySeconds?: #Count | #Ref

	// How many old ReplicaSets are kept.
	revisionHistoryLimit?: #Count | #Ref

	// How long a rollout may make no progress.
	progressDeadlineSeconds?: #Positive | #Ref
}

#MainPort: int & >=1 & <=65535 | false | error("must be a port from 1 to 65535, or false")

#PortName: =~"^[a-z0-9]([a-z0-9-]{0,13}[a-z0-9])?$" |
	error("must be at most 15 lower-case letters, digits or -, with no - at either end")

#ProtocolPort: {
	port!:     #Port | #Ref
	protocol?: "TCP" | "UDP" | "SCTP" | #Ref @default("TCP")
}

#Autoscale: {
	// The fewest pods.
	min?: #Positive | #Ref @default(1)

	// The most pods.
	max!: #Positive | #Ref

	// The target use of CPU, as a percentage of the request.
	cpu?: #Positive | #Ref @default(80)
}

#Strategy: {
	type?: "RollingUpdate" | "Recreate" | #Ref
	rollingUpdate?: {
		maxSurge?:       int | string
		maxUnavailable?: int | string
	} | #Ref
}

#Probe: {
	httpGet?: {
		path?:   string
		port!:   int | string
		host?:   string
		scheme?: "HTTP" | "HTTPS" | #Ref
		httpHeaders?: [...{name!: string, value!: #Text}] | #Ref
		protocol?: string
	} | #Ref
	tcpSocket?: {port!: int | string, host?: string} | #Ref
	grpc?: {port!: #Port | #Ref, service?: string, mode?: string} | #Ref
	exec?: {command!: [...#Text] | #Ref} | #Ref

	initialDelaySeconds?:           #Count | #Ref
	periodSeconds?:                 #Count | #Ref
	timeoutSeconds?:                #Count | #Ref
	successThreshold?:              #Count | #Ref
	failureThreshold?:              #Count | #Ref
	terminationGracePeriodSeconds?: #Count | #Ref
}
