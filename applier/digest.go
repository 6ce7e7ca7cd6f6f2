package applier

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/secret/mask"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// digestOf covers what each resource will be, and what that changes. It leaves out the values after
// the change, which follow from the former, and which a chart may generate anew on each render.
func digestOf(c *Changes, planned map[string]*model.ResourceChange, secretFiles []schema.SecretFile, salt ...string) string {
	hash := sha256.New()
	write := func(texts ...string) { _ = json.NewEncoder(hash).Encode(texts) } // strings always encode
	write(append([]string{c.Stack, c.Stage}, salt...)...)
	for _, resource := range c.Resources {
		if r := planned[resource.ID]; r != nil && len(r.Imported) > 0 {
			write(r.Imported...)
		}
	}
	for _, resource := range list.Filter(c.Resources, func(c ResourceChange) bool { return c.Action != None }) {
		write(resource.ID, string(resource.Action), resource.Build)
		if r := planned[resource.ID]; r != nil {
			write(r.Spec.Fingerprint, r.Cluster.UID)
			// The fingerprint only says where its secrets are, and a reviewer may have no key to their values.
			files := r.Spec.Encrypted
			if len(r.Secrets) > 0 {
				files = slices.Concat(files, secretFiles)
			}
			for _, file := range files {
				write(file.Ciphertext)
			}
		}
		// Objects are sorted by what is written of them, since a generated name has no fixed place.
		var objects [][]string
		changes := list.GroupBy(cmp.Or(planned[resource.ID], &model.ResourceChange{}).Objects, func(o *model.ObjectChange) ObjectRef { return refOf(o.ID.Key, o.Version) })
		for _, o := range list.Filter(resource.Objects, func(o ObjectChange) bool { return o.Action != None }) {
			objects = append(objects, reviewed(o, changes[o.ObjectRef]))
		}
		for _, texts := range slices.SortedFunc(slices.Values(objects), slices.Compare) {
			write(texts...)
		}
		for _, cloud := range resource.Cloud {
			write(cloud.Type, cloud.Name, string(cloud.Action))
		}
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// reviewed is what a reviewer has approved of one object's change. It leaves out what a chart generates or takes from the clock.
func reviewed(shown ObjectChange, changes []*model.ObjectChange) []string {
	volatile := sets.New[string]()
	var texts []string
	for _, o := range changes {
		volatile, texts = volatile.Union(o.Origins.Volatile), append(texts, oldValues(o)...)
	}
	if volatile.Has("metadata.name") {
		return []string{shown.APIVersion, shown.Kind, shown.Namespace}
	}
	texts = append(texts, shown.APIVersion, shown.String(), string(shown.Action))
	for _, field := range list.Filter(shown.Fields, func(f FieldChange) bool { return !isVolatile(volatile, f.Path) }) {
		texts = append(texts, field.Path)
	}
	return append(texts, list.Map(shown.Cascade, ObjectRef.String)...)
}

func isVolatile(volatile sets.Set[string], path string) bool {
	return slices.ContainsFunc(volatile.UnsortedList(), func(leaf string) bool { return fields.Under(leaf, path) })
}

// oldValues are the live values that a change overwrites, but for those known to be secret before this run.
// The object's UID goes with them, so that the digest gives no way to guess one that is masked.
func oldValues(o *model.ObjectChange) (values []string) {
	if o.Live == nil || o.Action == model.None {
		return nil
	}
	secret := mask.FieldsOf(o.Live.Object, o.Live.Object, list.Union(cmp.Or(o.Entry, &state.Entry{}).Masked, o.OthersMasked), nil)
	for _, change := range o.Differences {
		if old := secret.Live(change.Path, change.Before); old != nil && old != mask.Hidden && !isVolatile(o.Origins.Volatile, change.Path) {
			encoded, _ := json.Marshal(old) // it came from JSON
			values = append(values, string(o.Live.GetUID()), change.Path, string(encoded))
		}
	}
	return values
}
