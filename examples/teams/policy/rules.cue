package policy

_workloads: kind: "Deployment" | "StatefulSet" | "DaemonSet"

rules: "has-limits": {
	match: _workloads
	require: spec: template: spec: containers: [...{resources: limits: memory: string}]
	message: "every container needs a memory limit"
}

rules: "no-latest": {
	match: _workloads
	require: spec: template: spec: containers: [...{image: =~":[^/]+$" & !~":latest$"}]
	message: "an image needs a tag, and not latest"
}
