package applier

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"regexp"
	"slices"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/schema"
)

// unsteady matches a masked value and a time stamp. A chart's time stamp is masked only if the clock ticks between two renders.
var unsteady = regexp.MustCompile(`\A"\(secret\)"\z|\A.*(\d{4}-?\d\d-?\d\d[T _-]?\d\d|\b1\d{9}\b).*`)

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
		}
		for _, o := range list.Filter(resource.Objects, func(o ObjectChange) bool { return o.Action != None }) {
			write(o.APIVersion, o.String(), string(o.Action))
			for _, field := range o.Fields {
				write(field.Path, unsteady.ReplaceAllString(string(field.Before), ""))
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
