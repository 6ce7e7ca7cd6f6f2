package inventory

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/secret/mask"
	"github.com/alchemy/alchemy/internal/state"
)

// Masker hides the stack's secrets, as far as this user can learn them: from the
// environment, and from those of its Secrets and secret fields that the user may read.
func (i *Inventory) Masker(ctx context.Context) func(string) string {
	var masker mask.Masker
	entries, hasSecrets := map[string][]*state.Entry{}, false
	for id, resource := range i.State.Resources {
		for _, name := range resource.Secrets {
			masker.Add(os.Getenv(name))
		}
		for _, entry := range resource.Objects {
			masker.AddPublic(id, entry.Namespace, entry.Name)
			hasSecrets = hasSecrets || holdsSecrets(entry)
			// A word that appears in a workload's image, such as postgres, is public and is not masked.
			if holdsSecrets(entry) || entry.Is(object.Workloads...) {
				entries[entry.Cluster] = append(entries[entry.Cluster], entry)
			}
		}
	}
	if hasSecrets {
		for label, entries := range entries {
			i.learn(ctx, &masker, label, entries)
		}
	}
	return masker.Text
}

func holdsSecrets(entry *state.Entry) bool { return entry.Is(object.Secret) || len(entry.Masked) > 0 }

// learn gives the masker the live values of one cluster's entries. It skips what cannot be read.
func (i *Inventory) learn(ctx context.Context, masker *mask.Masker, cluster string, entries []*state.Entry) {
	member, err := i.Connect(ctx, cluster)
	if err != nil {
		return
	}
	apis, err := member.Client.APIs(ctx)
	if err != nil {
		return
	}
	var reads []*kube.Read
	entries = slices.DeleteFunc(entries, func(entry *state.Entry) bool {
		resource, served := apis.Served(entry.GroupKind().WithVersion(entry.Version))
		if served {
			reads = append(reads, &kube.Read{Ref: resource.In(entry.Namespace).Named(entry.Name), Detail: kube.Whole, Expected: true})
		}
		return !served
	})
	member.Client.NoRetryOnForbidden().ReadAll(ctx, reads)
	for n, read := range reads {
		if read.Object == nil {
			continue
		}
		if entries[n].Is(object.Secret) {
			masker.AddSecret(read.Object.Object)
		}
		for path, leaf := range fields.Leaves(read.Object.Object) {
			if text, _ := leaf.(string); mask.Holds(entries[n].Masked, path) {
				masker.AddLikely(text)
			} else if strings.HasSuffix(path, "].image") {
				masker.AddPublic(text)
			}
		}
	}
}
