package applier_test

import "fmt"

// These build one-line YAML documents. rest is further fields of the last map that the doc comment shows.

func manifest(id, document string, rest ...string) string {
	return fmt.Sprintf("%s: {kind: Manifest, manifest: %s%s}", id, document, more(rest))
}

func more(fields []string) (text string) {
	for _, field := range fields {
		text += ", " + field
	}
	return text
}

// doc is {apiVersion, kind, metadata, rest}. name may be followed by further metadata.
func doc(apiVersion, kind, name string, rest ...string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s}%s}", apiVersion, kind, name, more(rest))
}

func configMap(name string, rest ...string) string { return doc("v1", "ConfigMap", name, rest...) }
func secret(name string, rest ...string) string    { return doc("v1", "Secret", name, rest...) }
func namespace(name string) string                 { return doc("v1", "Namespace", name) }

func service(name, spec string) string { return doc("v1", "Service", name, "spec: {"+spec+"}") }

func pvc(name string) string {
	return doc("v1", "PersistentVolumeClaim", name, "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}")
}

func podTemplate(app, container string) string {
	return fmt.Sprintf("selector: {matchLabels: {app: %s}}, template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: api, image: api%s}]}}", app, container)
}

// deployment is called api. container is further fields of its container, and rest of its spec.
func deployment(container string, rest ...string) string {
	if container != "" {
		container = ", " + container
	}
	return doc("apps/v1", "Deployment", "api", "spec: {"+podTemplate("api", container)+more(rest)+"}")
}

func job(name, image string) string {
	return doc("batch/v1", "Job", name, "spec: {template: {spec: {restartPolicy: Never, containers: [{name: job, image: "+image+"}]}}}")
}

func autoscaler(version string) string {
	return doc("autoscaling/"+version, "HorizontalPodAutoscaler", "api", "spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}}")
}

// crd defines Widget, in a group of the world's own. The last version is the stored one.
func crd(served ...string) string {
	versions := ""
	for _, version := range []string{"v1", "v2"} {
		serves := version == served[0] || version == served[len(served)-1]
		versions += fmt.Sprintf("{name: %s, served: %t, storage: %t, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}, ",
			version, serves, version == served[len(served)-1])
	}
	return doc("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.NS.test",
		"spec: {group: NS.test, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: ["+versions+"]}")
}

func widget(version, name string) string { return doc("NS.test/"+version, "Widget", name) }

// webhook never answers, and stands before the world's ServiceAccounts or Secrets.
func webhook(resource, rest string) string {
	return doc("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "NS", fmt.Sprintf(
		"webhooks: [{name: dead.example.test, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: 'https://127.0.0.1:1/'%s}, "+
			"namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: NS}}, rules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [%s]}]}]", rest, resource))
}

func of(resources ...string) []string { return resources }
