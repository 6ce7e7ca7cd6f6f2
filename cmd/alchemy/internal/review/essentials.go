package review

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// body is a created object, or a part of one. A masked number is a string in it, so it fits no Go type.
type body = map[string]any

// describers say what matters most of a new object of each kind.
var describers = map[kubeschema.GroupKind]func(body) []string{
	object.Deployment:     replicated,
	object.StatefulSet:    replicated,
	object.ReplicaSet:     replicated,
	object.DaemonSet:      func(b body) []string { return images(b, "spec", "template", "spec") },
	object.Job:            func(b body) []string { return images(b, "spec", "template", "spec") },
	object.Pod:            func(b body) []string { return images(b, "spec") },
	object.CronJob:        cronJob,
	object.RoleBinding:    binding,
	object.ClusterBinding: binding,
	object.Service:        service,
	object.PVC:            func(b body) []string { return []string{pvc(b)} },
	object.ConfigMap:      keys,
	object.Secret:         keys,
	object.CRD:            definition,

	object.ValidatingWebhook: webhooks,
	object.MutatingWebhook:   webhooks,

	{Group: "networking.k8s.io", Kind: "Ingress"}: ingress,
}

// essentials is the line under a creation. It is empty for a kind that has none.
func essentials(ref applier.ObjectRef, raw json.RawMessage) string {
	var b body
	describe := describers[kindOf(ref)]
	if describe == nil || utiljson.Unmarshal(raw, &b) != nil {
		return ""
	}
	parts := append(describe(b), withNoun("hook", hookEvents(b)...))
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}

// hookEvents tell a chart's hook, which runs, from an object that stays.
func hookEvents(b body) []string {
	return each(strings.Split(at(b, "metadata", "annotations", "helm.sh/hook"), ","), strings.TrimSpace)
}

// at is the scalar at a path as text, or empty if there is none.
func at(b body, path ...string) string {
	if value := object.Field[body](b, path[:len(path)-1]...)[path[len(path)-1]]; value != nil {
		return fmt.Sprint(value)
	}
	return ""
}

// withNoun reads like "port 80" or "ports 80, 443", and is empty with no values.
func withNoun(noun string, values ...string) string {
	values = slices.DeleteFunc(values, func(value string) bool { return value == "" })
	switch values = each(groups(values, func(value string) string { return value }), func(same []string) string { return same[0] }); len(values) {
	case 0:
		return ""
	case 1:
		return noun + " " + values[0]
	}
	return noun + "s " + joinWithin(values, 200)
}

// column is one field of each entry of a list.
func column(entries []body, path ...string) []string {
	return each(entries, func(entry body) string { return at(entry, path...) })
}

func images(b body, podSpec ...string) []string {
	pod := object.Field[body](b, podSpec...)
	return []string{withNoun("image", column(slices.Concat(object.Items(pod, "containers"), object.Items(pod, "initContainers")), "image")...)}
}

func replicated(b body) []string {
	replicas := cmp.Or(at(b, "spec", "replicas"), "1") + " replicas"
	if replicas == "1 replicas" {
		replicas = "1 replica"
	}
	return append(images(b, "spec", "template", "spec"), replicas, withNoun("claim", each(object.Items(b, "spec", "volumeClaimTemplates"), pvc)...))
}

func cronJob(b body) []string {
	return append(images(b, "spec", "jobTemplate", "spec", "template", "spec"), withNoun("schedule", at(b, "spec", "schedule")))
}

func binding(b body) []string {
	subjects := each(object.Items(b, "subjects"), func(subject body) string {
		return applier.ObjectRef{Kind: at(subject, "kind"), Namespace: at(subject, "namespace"), Name: at(subject, "name")}.String()
	})
	return []string{at(b, "roleRef", "kind") + " " + at(b, "roleRef", "name") + " to " + cmp.Or(strings.Join(subjects, ", "), "nobody")}
}

func service(b body) []string {
	kind := cmp.Or(at(b, "spec", "type"), "ClusterIP")
	if at(b, "spec", "clusterIP") == "None" {
		kind = "headless"
	}
	return []string{kind, at(b, "spec", "externalName"), withNoun("port", column(object.Items(b, "spec", "ports"), "port")...)}
}

func ingress(b body) []string {
	hosts := each(object.Items(b, "spec", "rules"), func(rule body) string { return cmp.Or(at(rule, "host"), "*") })
	return []string{cmp.Or(withNoun("host", hosts...), "any host"), withNoun("class", at(b, "spec", "ingressClassName"))}
}

func pvc(b body) string {
	return strings.TrimSpace(at(b, "spec", "resources", "requests", "storage") + " " + withNoun("of class", at(b, "spec", "storageClassName")))
}

func keys(b body) []string {
	var names []string
	for _, field := range []string{"data", "stringData", "binaryData"} {
		names = append(names, slices.Sorted(maps.Keys(object.Field[body](b, field)))...)
	}
	return []string{withNoun("key", names...)}
}

func definition(b body) []string {
	return []string{withNoun("kind", at(b, "spec", "names", "kind")), withNoun("version", column(object.Items(b, "spec", "versions"), "name")...)}
}

func webhooks(b body) []string {
	return []string{withNoun("webhook", column(object.Items(b, "webhooks"), "name")...)}
}
