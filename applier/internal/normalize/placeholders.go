package normalize

import (
	"encoding/base64"
	"strings"

	"github.com/alchemy/alchemy/internal/k8s/object"
)

// dropPlaceholders leaves out the fields that a controller or the server fills in.
// Sending one would empty it at each apply, or be refused once it is filled.
func dropPlaceholders(key object.Key, body map[string]any) {
	spec := object.Field[map[string]any](body, "spec")
	switch key.GroupKind() {
	case object.ClusterRole:
		if body["aggregationRule"] != nil {
			delete(body, "rules")
		}
	case object.ServiceAccount:
		dropEmpty(body, "secrets", "imagePullSecrets")
	case object.Service:
		dropEmpty(spec, "clusterIP", "clusterIPs", "healthCheckNodePort")
		for _, port := range object.Items(spec, "ports") {
			dropEmpty(port, "nodePort")
		}
	case object.PVC:
		dropEmpty(spec, "volumeName")
	case object.Pod:
		dropEmpty(spec, "nodeName")
	case object.APIService:
		dropBlankCABundle(spec)
	case object.CRD:
		dropBlankCABundle(object.Field[map[string]any](spec, "conversion", "webhook", "clientConfig"))
	case object.ValidatingWebhook, object.MutatingWebhook:
		for _, webhook := range object.Items(body, "webhooks") {
			dropBlankCABundle(object.Field[map[string]any](webhook, "clientConfig"))
		}
	}
}

func dropEmpty(holder map[string]any, names ...string) {
	for _, name := range names {
		if list, isList := holder[name].([]any); isList && len(list) == 0 || holder[name] == "" || holder[name] == int64(0) {
			delete(holder, name)
		}
	}
}

func dropBlankCABundle(holder map[string]any) {
	bundle, err := base64.StdEncoding.DecodeString(strings.TrimSpace(object.Field[string](holder, "caBundle")))
	if err == nil && strings.TrimSpace(string(bundle)) == "" {
		delete(holder, "caBundle")
	}
}
