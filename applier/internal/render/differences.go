package render

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/fields"
)

// counterpart is the object of another pass that stands for objects[n], or nil. One whose name differs is found by its position.
func counterpart(objects []*model.DesiredObject, n int, others []*model.DesiredObject) *model.DesiredObject {
	o, aligned := objects[n], len(objects) == len(others)
	isSame := func(other *model.DesiredObject) bool {
		return other.ID == o.ID && (other.Hook == nil) == (o.Hook == nil)
	}
	if aligned && isSame(others[n]) {
		return others[n]
	}
	if i := slices.IndexFunc(others, isSame); i >= 0 {
		return others[i]
	}
	if aligned && others[n].ID.GroupKind() == o.ID.GroupKind() {
		return others[n]
	}
	return nil
}

func contentOf(o *model.DesiredObject) map[string]any {
	if o == nil {
		return nil
	}
	return o.Body.Content()
}

// differing returns the paths of the scalars that are not the same in both bodies, also those that only one has.
func differing(a, b map[string]any) sets.Set[string] {
	paths := sets.New[string]()
	if reflect.DeepEqual(a, b) {
		return paths
	}
	first, second := fields.Leaves(a), fields.Leaves(b)
	for path := range sets.KeySet(first).Union(sets.KeySet(second)) {
		if first[path] != second[path] {
			paths.Insert(path)
		}
	}
	return paths
}

// differences has, for each of out's objects, the paths at which some other pass differs from it.
func differences(out *output, others ...*output) []sets.Set[string] {
	all := make([]sets.Set[string], len(out.objects))
	for n, o := range out.objects {
		all[n] = sets.New[string]()
		for _, other := range others {
			if other != out {
				all[n] = all[n].Union(differing(o.Body.Content(), contentOf(counterpart(out.objects, n, other.objects))))
			}
		}
	}
	return all
}
