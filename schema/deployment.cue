package schema

// Creates a Deployment and a Service.
#Deployment: {
	#Workload
	kind: "Deployment"

	// The number of pods, which is sent on every apply. It cannot be combined with `autoscale`.
	replicas?: #Count | #Ref @default(1) @unless(autoscale)

	// Creates a HorizontalPodAutoscaler, which then sets the number of pods.
	autoscale?: #Autoscale | #Ref

	// The main port, named `http` and set as the variable `PORT`. With `false` there is no Service.
	port?: #MainPort | #Ref @default(8080)

	// More ports, by name. The protocol is `TCP` unless you give `UDP` or `SCTP`.
	ports?: {[#PortName]: #Port | #ProtocolPort | #Ref} | #Ref

	// The pod selector, for adopting a Deployment that has another. Default: `app.kubernetes.io/name: NAME`.
	selector?: #Texts | #Ref

	// The Service's type.
	serviceType?: "ClusterIP" | "NodePort" | "LoadBalancer" | #Ref @default("ClusterIP")

	// The Service's annotations.
	serviceAnnotations?: #Texts | #Ref @late(all)

	// Decides when a pod receives traffic.
	readinessProbe?: #Probe | #Ref @late(all)

	// Restarts the container when it fails.
	livenessProbe?: #Probe | #Ref @late(all)

	// Delays the other probes until it succeeds.
	startupProbe?: #Probe | #Ref @late(all)

	// How old pods are replaced, as in a Kubernetes Deployment.
	strategy?: #Strategy | #Ref

	// How long a pod must be ready to count as available.
	minReadySeconds?: #Count | #Ref

	// How many old ReplicaSets are kept.
	revisionHistoryLimit?: #Count | #Ref

	// How long a rollout may make no progress before it fails.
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
	// The minimum number of pods.
	min?: #Positive | #Ref @default(1)

	// The maximum number of pods.
	max!: #Positive | #Ref

	// The target CPU utilization, as a percentage of the request.
	cpu?: #Positive | #Ref @default(80)
}

#Strategy: {
	type?: "RollingUpdate" | "Recreate" | #Ref
	rollingUpdate?: {
		maxSurge?:       int | string
		maxUnavailable?: int | string
	} | #Ref
}

// A container probe, with Kubernetes' own fields and defaults.
#Probe: {
	// Sends an HTTP GET request.
	httpGet?: {
		path?:   string
		port!:   int | string
		host?:   string
		scheme?: "HTTP" | "HTTPS" | #Ref
		httpHeaders?: [...{name!: string, value!: #Text}] | #Ref
		protocol?: string
	} | #Ref

	// Opens a TCP connection.
	tcpSocket?: {port!: int | string, host?: string} | #Ref

	// Calls the gRPC health service.
	grpc?: {port!: #Port | #Ref, service?: string, mode?: string} | #Ref

	// Runs a command in the container.
	exec?: {command!: [...#Text] | #Ref} | #Ref

	// The delay before the first probe.
	initialDelaySeconds?: #Count | #Ref

	// The time between probes.
	periodSeconds?: #Count | #Ref

	// The time limit of one probe.
	timeoutSeconds?: #Count | #Ref

	// Consecutive successes needed to pass.
	successThreshold?: #Count | #Ref

	// Consecutive failures needed to fail.
	failureThreshold?: #Count | #Ref

	// The grace period when a failure stops the container.
	terminationGracePeriodSeconds?: #Count | #Ref
}
