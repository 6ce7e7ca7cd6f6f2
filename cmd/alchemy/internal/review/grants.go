package review

import (
	"regexp"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// These match the parts of a grant's text, which is "VERBS on TARGETS" for a role's rules, and "ROLE to SUBJECTS" for a binding.
var (
	dangerousVerb   = regexp.MustCompile(`(^|, )(every verb|escalate|bind|impersonate[^,]*)(, |$)`)
	dangerousTarget = regexp.MustCompile(`^(everything|all core resources|secrets|pods/exec|pods/attach|nodes/proxy|serviceaccounts/token)($|[ /])|\*`)
	// broadSubject is every user, every ServiceAccount, or someone with no credentials.
	broadSubject = regexp.MustCompile(`(^|, )(User system:anonymous|Group system:(authenticated|unauthenticated|serviceaccounts))(, |$)`)
)

// routineRoles are built in, and have no dangerous rule.
var routineRoles = []string{"ClusterRole view", "ClusterRole system:auth-delegator", "Role extension-apiserver-authentication-reader"}

// grants spells out the dangerous grants, and counts the objects that have only routine ones. With detail it spells out all.
func grants(c *applier.Changes, detail bool) (texts []string) {
	granting := objectsWhere(c, func(o applier.ObjectChange) bool { return len(o.Grants) > 0 })
	// The plan has all of a role's rules only if it creates the role.
	harmless := map[roleRef]bool{}
	for _, o := range objectsWhere(c, does(applier.Create)) {
		if isKind(o.ObjectRef, object.Role, object.ClusterRole) {
			harmless[roleRef{o.Kind + " " + o.Name, o.Namespace, o.Cluster}] = len(dangerousRules(o.Grants)) == 0
		}
	}
	var roles, bindings int
	for _, o := range granting {
		shown := o.Grants
		switch {
		case detail:
		case !isBinding(o):
			if shown = dangerousRules(o.Grants); len(shown) == 0 {
				roles++
			} else if !slices.Equal(shown, o.Grants) {
				shown = append(shown, "and routine permissions")
			}
		case isRoutineBinding(o, harmless):
			shown, bindings = nil, bindings+1
		}
		if len(shown) > 0 {
			texts = append(texts, o.String()+onCluster(o.Cluster)+": "+strings.Join(shown, "; "))
		}
	}
	var routine []string
	if roles > 0 {
		routine = append(routine, Count(roles, "role"))
	}
	if bindings > 0 {
		routine = append(routine, Count(bindings, "binding"))
	}
	if len(routine) > 0 {
		texts = slices.Insert(texts, 0, "routine permissions in "+strings.Join(routine, " and ")+"; --detail lists them")
	}
	return texts
}

// roleRef is a role's kind and name, as in "Role reader", with its namespace if it has one, and its cluster.
type roleRef struct{ role, namespace, cluster string }

func isBinding(o applier.ObjectChange) bool {
	return isKind(o.ObjectRef, object.RoleBinding, object.ClusterBinding)
}

// isRoutineBinding reports whether the binding gives particular subjects a role that is known to have no dangerous rule.
func isRoutineBinding(binding applier.ObjectChange, harmless map[roleRef]bool) bool {
	role, subjects, _ := strings.Cut(binding.Grants[0], " to ")
	known := slices.Contains(routineRoles, role) || harmless[roleRef{role, "", binding.Cluster}] || harmless[roleRef{role, binding.Namespace, binding.Cluster}]
	return known && !broadSubject.MatchString(subjects)
}

// dangerousRules cuts a role's grants down to their dangerous parts.
func dangerousRules(grants []string) (dangerous []string) {
	for _, grant := range grants {
		verbs, targets, isRule := strings.Cut(grant, " on ")
		switch {
		case !isRule || dangerousVerb.MatchString(verbs):
			dangerous = append(dangerous, grant)
		default:
			if found := slices.DeleteFunc(strings.Split(targets, ", "), func(t string) bool { return !dangerousTarget.MatchString(t) }); len(found) > 0 {
				dangerous = append(dangerous, verbs+" on "+strings.Join(found, ", "))
			}
		}
	}
	return dangerous
}
