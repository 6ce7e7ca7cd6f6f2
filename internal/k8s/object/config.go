package object

// configReferences has the parts of a pod's spec that name a ConfigMap or a Secret.
var configReferences = map[string]string{
	"configMap": ConfigMap.Kind, "configMapRef": ConfigMap.Kind, "configMapKeyRef": ConfigMap.Kind,
	"secret": Secret.Kind, "secretRef": Secret.Kind, "secretKeyRef": Secret.Kind,
}

// ConfigOf finds the ConfigMaps and Secrets that a pod or a pod template uses. Each maps to whether the pod needs it to start.
func ConfigOf(pod map[string]any, namespace string) map[Key]bool {
	used := map[Key]bool{}
	var visit func(part string, value any)
	visit = func(part string, value any) {
		switch value := value.(type) {
		case []any:
			for _, entry := range value {
				visit(part, entry)
			}
		case map[string]any:
			name := Field[string](value, "name") + Field[string](value, "secretName")
			if kind, refers := configReferences[part]; refers && name != "" {
				key := Key{Kind: kind, Namespace: namespace, Name: name}
				used[key] = used[key] || !Field[bool](value, "optional")
			}
			for part, child := range value {
				visit(part, child)
			}
		}
	}
	visit("spec", pod["spec"])
	return used
}
