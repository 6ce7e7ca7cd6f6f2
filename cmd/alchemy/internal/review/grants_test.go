package review

import (
	"strings"
	"testing"

	"github.com/alchemy/alchemy/applier"
)

func TestDangerousRules(t *testing.T) {
	const same = "the same"
	for grants, want := range map[string]string{
		"get, list on pods, secretstores.example.com, secrets.example.com":       "",
		"create on bindings, pods/binding; get on the path /metrics":             "",
		"get on pods; its rules to everyone who has the role view":               "its rules to everyone who has the role view",
		"get, list on configmaps, secrets, services; list on pods":               "get, list on secrets",
		"create on nodes/proxy, pods/attach, pods/exec, serviceaccounts/token":   same,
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

func TestABindingIsRoutineOnlyIfItsRoleIsKnownToBe(t *testing.T) {
	rbac := func(action applier.Action, kind, name, grant string) applier.ObjectChange {
		ref := applier.ObjectRef{APIVersion: "rbac.authorization.k8s.io/v1", Kind: kind, Namespace: "shop", Name: name}
		return applier.ObjectChange{ObjectRef: ref, Action: action, Grants: []string{grant}}
	}
	for grant, wantSpelt := range map[string]bool{
		"Role reader to User ann":                               false,
		"ClusterRole view to Group system:serviceaccounts:ci":   false,
		"Role reader to User ann, Group system:unauthenticated": true,
		"ClusterRole view to Group system:authenticated":        true,
		"Role operator to User ann":                             true,
		"Role extended to User ann":                             true,
		"Role unchanged to User ann":                            true,
		"ClusterRole reader to User ann":                        true,
		"ClusterRole cluster-admin to User ann":                 true,
	} {
		changes := &applier.Changes{Resources: []applier.ResourceChange{{Objects: []applier.ObjectChange{
			rbac(applier.Create, "Role", "reader", "get on pods"),
			rbac(applier.Create, "Role", "operator", "get on secrets"),
			rbac(applier.Update, "Role", "extended", "get on pods"),
			rbac(applier.Create, "RoleBinding", "new", grant),
		}}}}
		if got := strings.Join(grants(changes, false), "\n"); strings.Contains(got, grant) != wantSpelt {
			t.Errorf("%s: spelt out should be %t, in:\n%s", grant, wantSpelt, got)
		}
	}
}
