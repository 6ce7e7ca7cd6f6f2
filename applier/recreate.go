package applier

import (
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/alchemy/alchemy/internal/kube"
	"github.com/alchemy/alchemy/internal/object"
)

// immutableWordings are the ways in which the server says that a field cannot change.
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

// immutableFields names the fields that a refusal says cannot change. Any other 422 gives none.
func immutableFields(err error) []string {
	var fields []string
	for _, cause := range kube.Causes(err) {
		said := func(words string) bool { return strings.Contains(cause.Message, words) }
		if apierrors.IsInvalid(err) && slices.ContainsFunc(immutableWordings, said) && !slices.Contains(fields, cause.Field) {
			fields = append(fields, cause.Field)
		}
	}
	return fields
}

// mayRecreate says why an object whose immutable fields change is not deleted and created.
func (r *run) mayRecreate(i *item, fields []string) error {
	problem := strings.Join(fields, ", ") + " cannot be changed"
	switch {
	case i.Disposable:
		return nil
	case i.keep() || hasKeepPolicy(i.live):
		return fmt.Errorf("%s, and the object is retained, so it is never recreated", problem)
	case r.Recreate:
		return nil
	case i.Container != "" && slices.Contains(fields, "spec.selector"):
		return fmt.Errorf("%s: set `selector` to the live one (%s), or delete and create the object with --recreate",
			problem, selectorOf(i.live))
	}
	return fmt.Errorf("%s: --recreate deletes and creates the object", problem)
}

func failed(job *kube.Object) bool {
	return job != nil && (object.Field[string](job.Object, "status", "phase") == "Failed" ||
		slices.ContainsFunc(object.Items(job.Object, "status", "conditions"), func(condition map[string]any) bool {
			return (condition["type"] == "Failed" || condition["type"] == "FailureTarget") && condition["status"] == "True"
		}))
}

// pickReruns marks the Jobs and hooks that run again. Of a step that is only awaited again, they are all that is written.
func (r *run) pickReruns(s *step) {
	if r.purpose == drifting {
		return
	}
	retrying := r.Force || (s.record != nil && s.record.Unready)
	for _, i := range s.items {
		switch {
		case i.action == Create:
			if i.Is(object.Job) && i.claim != nil && i.claim.UID != "" {
				i.note = "it is gone, so it runs again"
			}
		case retrying && i.Is(object.Job) && failed(i.live):
			i.action, i.note = Recreate, "it failed, so it runs again"
		case r.madeAnew(i) && (s.changed() || !i.runs()):
			i.action, i.note = Recreate, "a hook is made anew"
		case r.Force && i.Is(object.Job):
			i.note = "it has not failed, so it does not run again"
		}
	}
	if s.extent == partly {
		s.note("its last wait did not pass, so it is awaited again")
		s.items = filter(s.items, func(i *item) bool {
			return i.Is(object.Job) && i.hook == nil && (i.action == Create || i.action == Recreate)
		})
	}
}
