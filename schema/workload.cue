package schema

// The fields that a Deployment and a Job share.
#Workload: {
	#Common

	// The name of the workload and of its container. Default: the id.
	name?: #Label | #Ref @from(id)

	// Default: the stack's namespace.
	namespace?: #Label | #Ref @from(namespace)

	// An image that is already built. Give one of image, context and main.
	image?: #Filled @late(all)

	// A folder to build with docker, podman or buildah.
	context?: #Filled @input()

	// With context: the Dockerfile, if it is not the context's own.
	dockerfile?: #Filled @input()

	// With context: the build's arguments.
	buildArgs?: #Texts | #Ref

	// A Go package, or a JavaScript or TypeScript file, to build with no Docker.
	main?: #Filled @input()

	// With main: the image to build on. scratch means none.
	baseImage?: #Filled

	// The platform of a built image.
	platform?: #Platform | #Ref @default("linux/amd64")

	// The container's entry point.
	command?: [...#Text] | #Ref @late(public)

	// The container's arguments.
	args?: [...#Text] | #Ref @late(public)

	// The container's requests and limits.
	resources?: #Requirements | #Ref @late(public)

	// A path in the container to a local file, or to a ${secret.NAME}. A change to either rolls the pods.
	files?: {[#MountPath]: #Filled} | #Ref @input() @late(all)

	// Names of Secrets that hold registry credentials.
	imagePullSecrets?: [...#Filled] | #Ref

	// Environment variables. One that holds ${secret.NAME} goes through a Secret.
	env?: {[#EnvName]: #Text | #EnvSource} | #Ref @late(all)

	// Put on every object and on the pods, but never in the selector.
	labels?: #Texts | #Ref @late(all)

	// A strategic merge patch over the generated pod template.
	podTemplate?: #PodTemplate | #Ref @late(all)

	// Laid over the resource's objects, as in a kustomization, for what has no field.
	patches?: [...#Patch] | #Ref

	// Cloud permissions for the pods. It needs an EKS cluster.
	identity?: #Identity | #Ref
}

#Platform: =~"^[a-z0-9]+/[a-z0-9]+(/[a-z0-9.]+)?$" | error("must be a system and an architecture, such as linux/arm64")

#MountPath: =~"^/.*[^/]$" | error("must be the absolute path of a file in the container")

#EnvName: =~"^[ -<>-~]+$" | error("must be printable ASCII with no =")

#EnvSource: {
	// As in a container: secretKeyRef, configMapKeyRef, fieldRef or resourceFieldRef.
	valueFrom!: {...} | #Ref
}

#Requirements: {
	// What the scheduler sets aside, such as cpu: 100m.
	requests?: {[string]: string | number} | #Ref

	// The most that the container may use, such as memory: 256Mi.
	limits?: {[string]: string | number} | #Ref

	// The pod's resource claims that the container uses.
	claims?: [...{...}] | #Ref
}

#PodTemplate: {
	// The pods' labels and annotations.
	metadata?: {...} | #Ref

	// Any field of a pod's spec.
	spec?: {...} | #Ref
}

#Identity: {
	// The IAM policies of the pods' role.
	managedPolicyArns!: [...#PolicyARN | #Ref] | #Ref
}

#PolicyARN: =~"^arn:[a-z-]+:iam::[a-z0-9-]+:policy/.+$" |
	error("must be a policy's ARN, such as arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess")
