package kinds

// A web service with its Ingress and its disruption budget.
#Service: {
	id: string
	input: {
		// The team that answers for it.
		team!: "storefront" | "payments" | "logistics"

		// The tag of the image shop/ID.
		tag!: string

		// It is served at ID.DOMAIN.
		domain!: string

		replicas: *2 | int & >=1
		memory:   *"256Mi" | =~"^[0-9]+[MG]i$"
		env: [string]: string
	}

	let host = "\(id).\(input.domain)"
	let meta = {name: id, labels: team: input.team}

	resources: {
		main: {
			kind:     "Deployment"
			image:    "shop/\(id):\(input.tag)"
			replicas: input.replicas
			env:      input.env
			labels:   meta.labels
			resources: limits: memory: input.memory
		}
		ingress: {kind: "Manifest", manifest: {
			apiVersion: "networking.k8s.io/v1"
			kind:       "Ingress"
			metadata:   meta
			spec: rules: [{
				"host": host
				http: paths: [{path: "/", pathType: "Prefix", backend: service: {name: id, port: name: "http"}}]
			}]
		}}
		pdb: {kind: "Manifest", manifest: {
			apiVersion: "policy/v1"
			kind:       "PodDisruptionBudget"
			metadata:   meta
			spec: {maxUnavailable: 1, selector: matchLabels: "app.kubernetes.io/name": id}
		}}
	}

	outputs: url: "http://\(host)"
}
