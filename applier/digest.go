package applier

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/secret/mask"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// digestOf covers what each resource will be, and what that changes. It leaves out the values after
// the change, which follow from the former, and which a chart may draw at random on each render.
func digestOf(c *Changes, planned map[string]*model.ResourceChange, secretFiles []schema.SecretFile) string {
	hash := sha256.New()
	write := func(texts ...string) { _ = json.NewEncoder(hash).Encode(texts) } // strings always encode
	write(c.Stack, c.Stage)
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
			for _, o := range inKeyOrder(r.Objects) {
				if old := oldValues(o); len(old) > 0 {
					write(old...)
				}
			}
		}
		for _, o := range list.Filter(resource.Objects, func(o ObjectChange) bool { return o.Action != None }) {
			write(o.APIVersion, o.String(), string(o.Action))
			for _, field := range o.Fields {
				write(field.Path)
			}
			for _, taken := range o.Cascade {
				write(taken.String())
			}
		}
		for _, cloud := range resource.Cloud {
			write(cloud.Type, cloud.Name, string(cloud.Action))
		}
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// oldValues are the live values that a change overwrites, but for those known to be secret before this run.
// They are not taken as shown, since a render masks a chart's time stamp only if the clock happens to tick during it.
// The object's UID goes with them, so that the digest gives no way to guess one that is masked.
func oldValues(o *model.ObjectChange) (values []string) {
	if o.Live == nil || o.Action == model.None {
		return nil
	}
	secret := mask.FieldsOf(o.Live.Object, o.Live.Object, cmp.Or(o.Entry, &state.Entry{}).Masked, nil)
	for _, change := range o.Differences {
		if old := secret.Live(change.Path, change.Before); old != nil && old != mask.Hidden {
			encoded, _ := json.Marshal(old) // it came from JSON
			values = append(values, string(o.Live.GetUID()), change.Path, string(encoded))
		}
	}
	return values
}
