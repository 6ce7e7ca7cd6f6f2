package late

import (
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/schema"
)

// secretName is what messages call a secret. All the values of an encrypted file have one name.
func (v *Values) secretName(part schema.Part) string {
	if part.Kind == schema.PartEncrypted {
		return "the secrets in " + v.resources[part.Resource].Encrypted[part.Object].Path
	}
	return "${secret." + part.Text + "}"
}

// SetUnavailable notes why a secret stays unknown.
func (v *Values) SetUnavailable(part schema.Part, reason string) {
	v.unavailable.Store(v.secretName(part), reason)
}

// Unavailable gives the reason for each secret that a resource lacks, also through the digest of another's Secret.
func (v *Values) Unavailable(spec *schema.Resource) (reasons []string) {
	_, missing := v.texts(LateValues(spec), Filling{}, nil)
	for _, name := range missing {
		if reason, found := v.unavailable.Load(name); found {
			reasons = list.AppendOnce(reasons, reason.(string))
		}
	}
	return reasons
}
