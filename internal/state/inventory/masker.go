package inventory

import (
	"context"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/rollout"
	"github.com/alchemy/alchemy/internal/secret/mask"
	"github.com/alchemy/alchemy/internal/state"
)

// Masker hides what the state marks as secret. It searches text for the values that this user can read: those
// in the environment, in the stack's Secrets, and in the secret fields of its objects and of their old revisions.
type Masker struct{ mask.Masker }

// Masker reads those values. It sends no request for a stack that has no secrets.
func (i *Inventory) Masker(ctx context.Context) *Masker {
	m := &Masker{}
	entries, hasSecrets := map[string][]*state.Entry{}, false
	for id, resource := range i.State.Resources {
		for _, name := range resource.Secrets {
			m.Add(os.Getenv(name))
		}
		for _, entry := range resource.Objects {
			m.AddPublic(id, entry.Namespace, entry.Name)
			hasSecrets = hasSecrets || holdsSecrets(entry)
			// A word that appears in a workload's image, such as postgres, is public and is not masked.
			if holdsSecrets(entry) || entry.Is(object.Workloads...) {
				entries[entry.Cluster] = append(entries[entry.Cluster], entry)
			}
		}
	}
	if hasSecrets {
		for label, entries := range entries {
			if member, err := i.Connect(ctx, label); err == nil {
				m.read(ctx, member.Client.NoRetryOnForbidden(), entries)
			}
		}
	}
	return m
}

func holdsSecrets(entry *state.Entry) bool {
	return entry.Is(object.Secret) || len(secretFields(entry)) > 0
}

func secretFields(entry *state.Entry) []string { return slices.Concat(entry.Masked, entry.EverMasked) }

// read adds the secrets of one cluster's entries. It skips what cannot be read.
func (m *Masker) read(ctx context.Context, client *kube.Client, entries []*state.Entry) {
	apis, err := client.APIs(ctx)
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
	client.ReadAll(ctx, reads)
	var lists sync.WaitGroup
	defer lists.Wait()
	for n, entry := range entries {
		live := reads[n].Object
		if live == nil {
			continue
		}
		m.addObject(entry, live.Object)
		// Old pods may still run, and a log or an event may quote their secrets.
		if len(entry.EverMasked) > 0 {
			lists.Go(func() {
				revisions, _ := rollout.ListRevisions(ctx, client, live)
				for _, revision := range revisions {
					m.addObject(entry, revision.AsWorkload())
				}
			})
		}
	}
}

func (m *Masker) addObject(entry *state.Entry, body map[string]any) {
	if entry.Is(object.Secret) {
		m.AddSecret(body)
	}
	for path, leaf := range fields.Leaves(body) {
		text, _ := leaf.(string)
		wasSecret := slices.ContainsFunc(entry.EverMasked, func(secret string) bool { return fields.Under(path, secret) })
		switch isSecret, isImage := wasSecret || mask.Holds(entry.Masked, path), strings.HasSuffix(path, "].image"); {
		case isSecret && isImage:
			m.AddLikely(text)
			m.AddLikely(text[strings.LastIndex(text, ":")+1:]) // a registry's errors quote the tag by itself
		case isSecret:
			m.AddLikely(text)
		case isImage:
			m.AddPublic(text)
		}
	}
}

// ObjectMasker is a Masker that also knows the secret fields of one object.
type ObjectMasker struct {
	*Masker
	fields mask.Fields
}

// For returns the masker for an entry's object.
func (m *Masker) For(entry *state.Entry) ObjectMasker {
	return ObjectMasker{m, mask.FieldsOf(nil, nil, nil, secretFields(entry))}
}

// Field returns what may be shown of a field's path and of its value. A secret field is hidden even if its value is too short to search for.
func (m ObjectMasker) Field(path string, value any) (string, any) {
	return m.fields.Path(path), fields.MapValues(m.fields.Live(path, value), func(leaf any) any {
		if text, isText := leaf.(string); isText {
			return m.Text(text)
		}
		return leaf
	})
}
