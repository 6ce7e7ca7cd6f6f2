package review

import (
	"strings"
	"testing"
)

func TestDangerousRules(t *testing.T) {
	const same = "the same"
	for grants, want := range map[string]string{
		"get, list on pods, secretstores.example.com, secrets.example.com":       "",
		"create on bindings, pods/binding; get on the path /metrics":             "",
		"get on pods; its rules to everyone who has the role view":               "",
		"get, list on configmaps, secrets, services; list on pods":               "get, list on secrets",
		"get on secrets named db":                                                same,
		"get on secrets; its rules to everyone who has the role view":            same,
		"every verb on widgets.example.com":                                      same,
		"get on *.apps, all core resources, everything, pods/*, the path /api/*": same,
		"bind, get on roles.rbac.authorization.k8s.io":                           same,
		"create, escalate on roles.rbac.authorization.k8s.io":                    same,
		"impersonate on groups, users":                                           same,
		"the rules of every ClusterRole that matches a=b":                        same,
	} {
		if want == same {
			want = grants
		}
		if got := strings.Join(dangerousRules(strings.Split(grants, "; ")), "; "); got != want {
			t.Errorf("%s: got %q, want %q", grants, got, want)
		}
	}
}
