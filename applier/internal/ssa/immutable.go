package ssa

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/managers"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// immutableWordings are the ways in which the server says that a field cannot change. It has no code for that.
var immutableWordings = []string{
	"is immutable",                         // most kinds, and CRDs' own rules
	"cannot change roleRef",                // bindings
	"updates to statefulset spec",          // StatefulSets
	"may not change once set",              // a Service's addresses
	"pod updates may not change",           // Pods
	"updates to parameters are forbidden",  // StorageClasses
	"updates to provisioner are forbidden", // and so on
	"updates to reclaimPolicy are forbidden",
	"may not be changed in an update", // PriorityClasses
}

// staysHeadless reports whether the body stops asking for a headless Service. The server ignores that, and keeps the old clusterIP.
func (o Object) staysHeadless(body map[string]any, live, result *kube.Object) bool {
	if !o.key().Is(object.Service) || object.Field[string](result.Object, "spec", "clusterIP") != corev1.ClusterIPNone {
		return false
	}
	spec, owners := object.Field[map[string]any](body, "spec"), managers.Of(live)
	names := []string{"clusterIP", "clusterIPs"}
	return !slices.ContainsFunc(names, func(name string) bool { return spec[name] != nil }) &&
		slices.ContainsFunc(names, func(name string) bool { return owners.WeOwn(fieldpath.MakePathOrDie("spec", name)) })
}

// ImmutableFields names the fields that a refusal says cannot change. Any other refusal gives none.
func ImmutableFields(err error) []string {
	var names []string
	for _, cause := range kube.Causes(err) {
		said := func(words string) bool { return strings.Contains(cause.Message, words) }
		if apierrors.IsInvalid(err) && slices.ContainsFunc(immutableWordings, said) {
			names = list.AppendOnce(names, cause.Field)
		}
	}
	return names
}
