package history

import (
	"cmp"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// secretNamespaces lists the Namespaces, other than the state's, of the Secrets whose values may be in a resource's spec.
func secretNamespaces(in Input, r *model.ResourceChange, clusterLabel string) (namespaces []model.ObjectID) {
	add := func(id model.ObjectID) {
		if id.Name != "" && id != in.Recorded.StateNamespace && !slices.Contains(namespaces, id) {
			namespaces = append(namespaces, id)
		}
	}
	named := func(name string) model.ObjectID {
		return model.ObjectID{Cluster: clusterLabel, Key: object.NamespaceKey(cmp.Or(name, r.Spec.Namespace))}
	}
	for _, o := range list.Filter(r.Spec.Objects, hasPlainSecretValue) {
		add(named(object.KeyOf(o.Body).Namespace))
	}
	if r.Spec.Chart == nil {
		return namespaces
	}
	// Any of a chart's values or files may end up in any of its Secrets.
	if r.Release != nil {
		for _, name := range r.Release.SecretNamespaces {
			add(named(name))
		}
	}
	if r.Scope == model.Whole && !r.Pending && r.Refused == nil && !r.Tentative {
		return namespaces
	}
	if r.Scope == model.Whole {
		add(named("")) // its final render is not known yet
	}
	for _, entry := range list.Filter(r.Entries(), func(entry *state.Entry) bool { return entry.Is(object.Secret) }) {
		add(model.IDOf(entry).NamespaceID())
	}
	if r.Record != nil { // a hook's Secret may have no entry
		for _, name := range r.Record.DataRef.KeyNames() {
			ref, _ := in.keyring().find(name)
			add(in.keyring().namespaceOf(ref))
		}
	}
	return namespaces
}

// mayHoldSecretIn tells without a render whether a stored resource may hold the value of a Secret in that namespace. Its record may be nil.
func mayHoldSecretIn(namespace string, spec *schema.Resource, record *state.Resource) bool {
	if spec.Chart != nil {
		return spec.Namespace == namespace || record != nil && slices.ContainsFunc(record.Objects, func(entry *state.Entry) bool {
			return entry.Is(object.Secret) && entry.Namespace == namespace
		})
	}
	return slices.ContainsFunc(spec.Objects, func(o schema.Object) bool {
		return hasPlainSecretValue(o) && cmp.Or(object.KeyOf(o.Body).Namespace, spec.Namespace) == namespace
	})
}

// namespaceOf is zero if the key's cluster is not one of the stack's.
func (k Keyring) namespaceOf(ref state.HistoryKey) model.ObjectID {
	labels := k.Clusters.LabelsOf(ref.Cluster)
	if len(labels) == 0 {
		return model.ObjectID{}
	}
	return model.ObjectID{Cluster: labels[0], Key: object.NamespaceKey(ref.Namespace)}
}

// hasPlainSecretValue reports whether the object is a Secret with a value that is more than a reference to a late value.
func hasPlainSecretValue(o schema.Object) bool {
	if !object.KeyOf(o.Body).Is(object.Secret) {
		return false
	}
	references := list.Filter(o.LateValues, func(v schema.LateValue) bool {
		return (strings.HasPrefix(v.Pointer, "/data/") || strings.HasPrefix(v.Pointer, "/stringData/")) &&
			!slices.ContainsFunc(v.Parts, func(part schema.Part) bool { return part.Kind == schema.PartText })
	})
	return len(object.Field[map[string]any](o.Body, "data"))+len(object.Field[map[string]any](o.Body, "stringData")) > len(references)
}
