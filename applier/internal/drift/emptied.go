package drift

import (
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/managers"
)

// withoutEmptied is the change less the empty maps that Alchemy's own apply left absent, as the server does
// when an apply takes a map's last field. Had anyone else removed one, Alchemy would no longer own it.
func withoutEmptied(o *model.ObjectChange) *model.ObjectChange {
	if o.Live == nil || len(o.Differences) == 0 {
		return o
	}
	owned, owners := map[string]bool{}, managers.Of(o.Live)
	for path := range owners.Ours(o.Live.GetAPIVersion()).Fields.All() {
		_, spelt := fields.Follow(o.Live.Object, path)
		owned[spelt] = true
	}
	rest := *o
	rest.Differences = list.Filter(o.Differences, func(d fields.Difference) bool {
		after, isMap := d.After.(map[string]any)
		return d.Before != nil || !isMap || len(after) > 0 || !owned[d.Path]
	})
	return &rest
}
