// Package permissions says what a change to a role or a binding allows that was not allowed before.
package permissions

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/component-helpers/auth/rbac/validation"

	"github.com/alchemy/alchemy/internal/k8s/object"
)

// aggregateLabel starts the labels that add a ClusterRole's rules to admin, edit or view.
const aggregateLabel = "rbac.authorization.k8s.io/aggregate-to-"

// Granted lists the permissions that after gives and before did not. before is nil for a new object.
// Kinds other than roles and bindings grant nothing.
func Granted(before, after map[string]any) []string {
	switch key := object.KeyOf(after); {
	case key.Is(object.Role, object.ClusterRole):
		return byRole(decode[rbacv1.ClusterRole](before), decode[rbacv1.ClusterRole](after))
	case key.Is(object.RoleBinding, object.ClusterBinding):
		return byBinding(decode[rbacv1.RoleBinding](before), decode[rbacv1.RoleBinding](after))
	}
	return nil
}

func decode[T any](body map[string]any) (typed T) {
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(body, &typed) // the server refuses a malformed one
	return typed
}

func byRole(before, after rbacv1.ClusterRole) []string {
	_, added := validation.Covers(before.Rules, after.Rules)
	var aggregations []string
	gainsSubjects := false
	for _, label := range slices.Sorted(maps.Keys(after.Labels)) {
		if role, found := strings.CutPrefix(label, aggregateLabel); found && after.Labels[label] == "true" && (before.Labels[label] != "true" || len(added) > 0) {
			aggregations = append(aggregations, "its rules to everyone who has the role "+role)
			gainsSubjects = gainsSubjects || before.Labels[label] != "true"
		}
	}
	if gainsSubjects {
		_, added = validation.Covers(nil, after.Rules) // all of them are new to those subjects
	}
	grants := append(describeRules(added), aggregations...)
	for _, selector := range selectors(after) {
		if !slices.Contains(selectors(before), selector) {
			grants = append(grants, "the rules of every ClusterRole that matches "+selector)
		}
	}
	return grants
}

func selectors(role rbacv1.ClusterRole) (texts []string) {
	if role.AggregationRule != nil {
		for _, selector := range role.AggregationRule.ClusterRoleSelectors {
			texts = append(texts, metav1.FormatLabelSelector(&selector))
		}
	}
	return texts
}

// describeRules takes rules of one verb and one target each, and joins the targets that have the same verbs.
func describeRules(rules []rbacv1.PolicyRule) (grants []string) {
	verbs := map[string][]string{}
	for _, rule := range rules {
		verbs[target(rule)] = append(verbs[target(rule)], rule.Verbs...)
	}
	targets := map[string][]string{}
	for _, target := range slices.Sorted(maps.Keys(verbs)) {
		allowed := strings.Join(slices.Compact(slices.Sorted(slices.Values(verbs[target]))), ", ")
		if slices.Contains(verbs[target], rbacv1.VerbAll) {
			allowed = "every verb"
		}
		targets[allowed] = append(targets[allowed], target)
	}
	for _, allowed := range slices.Sorted(maps.Keys(targets)) {
		grants = append(grants, allowed+" on "+strings.Join(targets[allowed], ", "))
	}
	return grants
}

// target names a resource as kubectl does, such as deployments.apps/scale.
func target(rule rbacv1.PolicyRule) string {
	if len(rule.NonResourceURLs) > 0 {
		return "the path " + rule.NonResourceURLs[0]
	}
	name, subresource, divided := strings.Cut(rule.Resources[0], "/")
	if group := rule.APIGroups[0]; group != "" {
		name += "." + group
	}
	switch {
	case divided:
		name += "/" + subresource
	case name == "*.*":
		name = "everything"
	case name == "*":
		name = "all core resources"
	}
	if len(rule.ResourceNames) > 0 {
		name += " named " + rule.ResourceNames[0]
	}
	return name
}

func byBinding(before, after rbacv1.RoleBinding) []string {
	added := subjects(after)
	if role(before) == role(after) {
		had := subjects(before)
		added = slices.DeleteFunc(added, func(subject string) bool { return slices.Contains(had, subject) })
	}
	if len(added) == 0 {
		return nil
	}
	return []string{role(after) + " to " + strings.Join(added, ", ")}
}

func role(binding rbacv1.RoleBinding) string {
	return binding.RoleRef.Kind + " " + binding.RoleRef.Name
}

func subjects(binding rbacv1.RoleBinding) (names []string) {
	for _, subject := range binding.Subjects {
		name := subject.Name
		if subject.Kind == rbacv1.ServiceAccountKind {
			name = cmp.Or(subject.Namespace, binding.Namespace) + "/" + name
		}
		names = append(names, subject.Kind+" "+name)
	}
	return names
}
