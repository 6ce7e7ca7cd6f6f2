package ssa

import (
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/internal/k8s/kube"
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
