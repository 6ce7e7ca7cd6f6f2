package keep

import (
	"fmt"
	"slices"

	"github.com/alchemy/alchemy/applier/internal/model"
)

// RefuseRecreate says why an object that cannot be changed in place is not deleted and created, or returns nil if it may be.
func (r Rules) RefuseRecreate(o *model.ObjectChange, problem string, immutable []string, others *model.Others) error {
	switch reason := r.Reason(ForRecreate(o.DesiredObject, o.Live), others); {
	case reason.Applies():
		return fmt.Errorf("%s, and %s", problem, reason.NoRecreate())
	case o.Disposable || r.Request.Recreate:
		return nil
	case o.Container != "" && o.Live != nil && slices.Contains(immutable, "spec.selector"):
		return fmt.Errorf("%s: set `selector` to the live one (%s), or delete and create the object with --recreate", problem, model.SelectorOf(o.Live))
	}
	return fmt.Errorf("%s: --recreate deletes and creates the object", problem)
}
