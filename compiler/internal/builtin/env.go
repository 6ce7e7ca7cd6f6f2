package builtin

import (
	"maps"
	"regexp"
	"slices"

	"github.com/alchemy/alchemy/compiler/internal/digest"
	"github.com/alchemy/alchemy/compiler/internal/shape"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/schema"
)

// envAnnotation rolls the pods when a secret value changes.
const envAnnotation = "checksum/env"

var (
	variableUse = regexp.MustCompile(`\$\(([^()]+)\)`)
	notInKey    = regexp.MustCompile(`[^\w.-]|^\.\.?`)
)

// setEnv gives the container its variables. Those that hold a secret go through a Secret.
func (w *workload) setEnv(preset map[string]string) {
	values := map[string]*tree.Node{}
	for name, text := range preset {
		values[name] = w.text(text)
	}
	for _, f := range w.spec.Get("env").Entries() {
		values[f.Key.Text] = f.Value
	}
	var env []any
	for _, name := range envOrder(values) {
		switch value := values[name]; {
		case value.Is(tree.Map):
			env = append(env, fields{"name": name, "valueFrom": value.Get("valueFrom")})
		case shape.HoldsSecret(value):
			key := dataKey(name, name)
			w.secrets[key] = value
			env = append(env, fields{"name": name, "valueFrom": fields{"secretKeyRef": fields{"name": w.secretName(), "key": key}}})
		default:
			env = append(env, fields{"name": name, "value": value})
		}
	}
	setUnlessEmpty(w.container, "env", env)
}

func (w *workload) secretName() string { return w.name.Text + "-env" }

// addSecret adds the Secret that holds the secrets of env and of files.
func (w *workload) addSecret() {
	if len(w.secrets) > 0 {
		secret := w.add(w.object("v1", "Secret", w.text(w.secretName()), fields{"type": "Opaque", "stringData": w.secrets}))
		w.annotations[envAnnotation] = w.lateOutput("envDigest", schema.Part{Kind: schema.PartDigest, Resource: w.plan.ID, Object: secret})
	}
}

// envOrder is by name, so that moving a line rolls no pods. But Kubernetes
// expands $(NAME) only from earlier variables, so those come first.
func envOrder(values map[string]*tree.Node) []string {
	uses := map[string][]string{}
	for name, value := range values {
		for _, use := range variableUse.FindAllStringSubmatch(value.Text, -1) {
			uses[name] = append(uses[name], use[1])
		}
	}
	return object.Order(slices.Sorted(maps.Keys(values)), uses)
}

// dataKey is a key for a ConfigMap or a Secret. It is name if that will do, and is distinct for each whole.
func dataKey(name, whole string) string {
	const longest = 200
	key := notInKey.ReplaceAllString(name, "_")
	if key == whole && len(key) <= longest {
		return key
	}
	return digest.Short(whole) + "-" + key[:min(len(key), longest)]
}
