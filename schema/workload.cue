package schema

// Both kinds run a pod with one container, and create a ServiceAccount for it.
#Workload: {
	#Common

	// The name of the workload, its container and its ServiceAccount. Default: the id.
	name?: #Label | #Ref @from(id)

	// The namespace of its objects. Default: the stack's.
	namespace?: #Label | #Ref @from(namespace)

	// An existing image. Set exactly one of `image`, `context` and `main`.
	image?: #Filled @late(all)

	// A folder to build with docker, podman or buildah.
	context?: #Filled @input()

	// With `context`: the Dockerfile. Default: the context's.
	dockerfile?: #Filled @input()

	// With `context`: the build arguments.
	buildArgs?: #Texts | #Ref

	// A Go package, or a JavaScript or TypeScript file, to build without Docker.
	main?: #Filled @input()

	// With `main`: the base image, or `scratch`. Default: by language.
	baseImage?: #Filled

	// The platform of a built image.
	platform?: #Platform | #Ref @default("linux/amd64")

	// The container's entry point. It cannot hold a secret: put that in `env`, and write `$(NAME)`.
	command?: [...#Text] | #Ref @late(public)

	// The container's arguments. They cannot hold a secret either.
	args?: [...#Text] | #Ref @late(public)

	// The container's requests and limits.
	resources?: #Requirements | #Ref @late(public)

	// Read-only files, from a path in the container to a local file or a `${secret.NAME}`. At most 1 MiB in all. A change rolls the
	// pods.
	files?: {[#MountPath]: #Filled} | #Ref @input() @late(all)

	// Names of Secrets with registry credentials.
	imagePullSecrets?: [...#Filled] | #Ref

	// Environment variables. A value with a secret is stored in the Secret `NAME-env`, and changing it rolls the pods.
	env?: {[#EnvName]: #Text | #EnvSource} | #Ref @late(all)

	// Labels for every object and the pods. They are not added to the selector.
	labels?: #Texts | #Ref @late(all)

	// A strategic merge patch over the generated pod template.
	podTemplate?: #PodTemplate | #Ref @late(all)

	// Patches for the generated objects, for anything that has no field here. They cannot rename or delete an object.
	patches?: [...#Patch] | #Ref

	// AWS permissions for the pods. It needs an EKS cluster.
	identity?: #Identity | #Ref
}

#Platform: =~"^[a-z0-9]+/[a-z0-9]+(/[a-z0-9.]+)?$" | error("must be a system and an architecture, such as linux/arm64")

#MountPath: =~"^/.*[^/]$" | error("must be the absolute path of a file in the container")

#EnvName: =~"^[ -<>-~]+$" | error("must be printable ASCII with no =")

#EnvSource: {
	// As in a container: `secretKeyRef`, `configMapKeyRef`, `fieldRef` or `resourceFieldRef`.
	valueFrom!: {...} | #Ref
}

#Requirements: {
	// What the scheduler reserves, such as `cpu: 100m`.
	requests?: {[string]: string | number} | #Ref

	// The most that the container may use, such as `memory: 256Mi`.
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
	// The ARNs of the IAM policies for the pods' role.
	managedPolicyArns!: [...#PolicyARN | #Ref] | #Ref
}

#PolicyARN: =~"^arn:[a-z-]+:iam::[a-z0-9-]+:policy/.+$" |
	error("must be a policy's ARN, such as arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess")
