// The stack of ../shop, in CUE. Both build to the same bytes.
package shop

import "github.com/alchemy/alchemy/schema"

schema.#Stack

name: "shop"

params: {
	tag:      string | *"6.9.2"
	replicas: int | *2
}

stages: {
	prod: {
		params: replicas: 5
		resources: web: serviceType: "LoadBalancer"
	}
	"pr-*": {
		params: replicas: 1
		resources: {
			ns: manifest: metadata: name: "shop-${stack.stage}"
			report: enabled: false
		}
	}
}

// What the API and the front end share.
_server: {
	kind:  "Deployment"
	image: "ghcr.io/stefanprodan/podinfo:\(params.tag)"
	port:  9898
	readinessProbe: httpGet: {path: "/readyz", port: "http"}
}

for id in ["api", "web", "worker", "report"] {
	resources: (id): namespace: _namespace
}

_namespace: resources.ns.ref.name
_settings:  resources.settings.ref
_api:       resources.api.ref.internalUrl

resources: {
	ns: {
		kind: "Manifest"
		manifest: {apiVersion: "v1", kind: "Namespace", metadata: name: "shop"}
	}

	settings: {
		kind: "Manifest"
		manifest: {
			apiVersion: "v1"
			kind:       "ConfigMap"
			metadata: {name: "settings", namespace: _namespace}
			data: currency: "EUR"
		}
	}

	api: _server & {
		env: CURRENCY: valueFrom: configMapKeyRef: {name: _settings.name, key: "currency"}
		resources: requests: {cpu: "50m", memory: "32Mi"}
		podTemplate: metadata: annotations: "checksum/settings": _settings.digest
	}

	web: _server & {
		replicas: params.replicas
		env: PODINFO_BACKEND_URL: "\(_api)/echo"
	}

	worker: {
		kind:  "Deployment"
		image: "busybox:1.37"
		port:  false
		command: ["sh", "-c", #"while sleep 60; do wget -qO- "$API/healthz"; done"#]
		env: API: _api
	}

	report: {
		kind:     "Job"
		schedule: "0 3 * * *"
		image:    "busybox:1.37"
		command: ["wget", "-qO-", "\(_api)/api/info"]
	}
}
