package permissions

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestGranted(t *testing.T) {
	const (
		role    = "kind: ClusterRole\n"
		binding = "kind: RoleBinding\nmetadata: {namespace: shop}\n"
		view    = binding + "roleRef: {kind: ClusterRole, name: view}\n"
		pods    = role + `rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]`
		all     = role + `rules: [{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]`
	)
	for name, c := range map[string]struct{ before, after, want string }{
		"a new role":       {"", pods, "get on pods"},
		"the same rules":   {pods, pods, ""},
		"fewer rights":     {all, pods, ""},
		"every right":      {pods, all, "every verb on everything"},
		"another kind":     {"", "kind: Other\nrules: [{apiGroups: [a], resources: [b], verbs: [c]}]", ""},
		"a malformed role": {"", role + "rules: 3", ""},
		"more of each": {
			pods, role + `rules: [{apiGroups: [""], resources: [pods, secrets], verbs: [list, get]}, {apiGroups: [apps], resources: [deployments/scale], verbs: [list]}]`,
			"get, list on secrets; list on deployments.apps/scale, pods",
		},
		"names and paths": {
			"", role + `rules: [{apiGroups: [""], resources: [secrets], resourceNames: [db], verbs: [get]}, {nonResourceURLs: [/metrics], verbs: [get]}]`,
			"get on secrets named db, the path /metrics",
		},
		"joins a built-in role": {
			pods, pods + "\nmetadata: {labels: {rbac.authorization.k8s.io/aggregate-to-view: 'true'}}", "get on pods; its rules to everyone who has the role view",
		},
		"gathers roles": {"", role + "aggregationRule: {clusterRoleSelectors: [{matchLabels: {a: b}}]}", "the rules of every ClusterRole that matches a=b"},
		"a new binding": {"", view + "subjects: [{kind: ServiceAccount, name: web}]", "ClusterRole view to ServiceAccount shop/web"},
		"one more subject": {
			view + "subjects: [{kind: ServiceAccount, name: web}]",
			view + "subjects: [{kind: ServiceAccount, name: web, namespace: shop}, {kind: Group, name: devs}]", "ClusterRole view to Group devs",
		},
		"another role": {
			view + "subjects: [{kind: User, name: ci}]",
			binding + "roleRef: {kind: ClusterRole, name: cluster-admin}\nsubjects: [{kind: User, name: ci}]", "ClusterRole cluster-admin to User ci",
		},
	} {
		var before, after map[string]any
		if err := yaml.Unmarshal([]byte(c.before), &before); err != nil {
			t.Fatal(err)
		}
		if err := yaml.Unmarshal([]byte(c.after+"\napiVersion: rbac.authorization.k8s.io/v1"), &after); err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(Granted(before, after), "; "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
