package rollout

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/managers"
)

// absent stands for the value of a field that a write removed.
var absent hash

// sentDigest summarises the fields of a pod template that Alchemy owns, as the server stored them. So defaults,
// webhooks and what others add do not count as changes later. before is the workload ahead of the write, or nil.
//
// It is a hash of the whole template, and then for each field a hash of its path and one of its value.
func sentDigest(key []byte, before, written *unstructured.Unstructured) []byte {
	whole := templateHash(key, podTemplate(typed(written.DeepCopy())))
	digest, present := whole[:], map[hash]bool{}
	for _, field := range templateFields(key, written) {
		present[field.id] = true
		if field.isOurs() {
			digest = append(append(digest, field.id[:]...), field.value[:]...)
		}
	}
	if before == nil {
		return digest
	}
	for _, field := range templateFields(key, before) {
		if !present[field.id] {
			digest = append(append(digest, field.id[:]...), absent[:]...)
		}
	}
	return digest
}

// templateField is a field of a pod template that has a manager.
type templateField struct {
	path      string
	id, value hash
	managers  []string
}

func (f templateField) isOurs() bool { return slices.Contains(f.managers, kube.FieldManager) }

var restartPath = fieldpath.MakePathOrDie("spec", "template", "metadata", "annotations", RestartedAt)

func templateFields(key []byte, workload *unstructured.Unstructured) (found []templateField) {
	shares, all := managers.Of(workload), fieldpath.NewSet()
	for _, share := range shares {
		all = all.Union(share.Fields)
	}
	for path := range all.Leaves().All() {
		value, spelled := fields.Follow(workload.Object, path)
		// An empty map is only a place that others may fill.
		children, isMap := value.(map[string]any)
		if !fields.Under(spelled, "spec.template") || path.Equals(restartPath) || value == nil || isMap && len(children) == 0 {
			continue
		}
		field := templateField{path: spelled, id: hashOf(key, path.String()), value: hashOf(key, path.String(), value)}
		for _, share := range shares {
			if share.Fields.Has(path) {
				field.managers = append(field.managers, share.Manager)
			}
		}
		found = append(found, field)
	}
	return found
}

// Edits says which of the fields that were sent differ now, and who changed them.
func (t Templates) Edits(workload *unstructured.Unstructured) (edits []string) {
	if t.Match(typed(workload.DeepCopy())) {
		return nil
	}
	sent := map[hash]hash{}
	for pair := range slices.Chunk(t.Sent[hashSize:], 2*hashSize) {
		sent[hash(pair)] = hash(pair[hashSize:])
	}
	changed := map[string][]string{}
	for _, field := range templateFields(t.Key, workload) {
		value, wasSent := sent[field.id]
		delete(sent, field.id)
		var did string
		switch {
		case wasSent && value == field.value, !wasSent && !field.isOurs():
			continue
		case field.isOurs():
			did = "`alchemy rollout undo`, or another stack, changed"
		case value == absent:
			did = field.managers[0] + " put back what the release removed. No apply takes it out again, so do that by hand:"
		default:
			did = field.managers[0] + " changed"
		}
		changed[did] = append(changed[did], field.path)
	}
	for _, did := range slices.Sorted(maps.Keys(changed)) {
		paths := changed[did]
		if len(paths) > maxNamedFields {
			paths = append(paths[:maxNamedFields], "and "+Count(len(paths)-maxNamedFields, "more field"))
		}
		edits = append(edits, did+" "+strings.Join(paths, ", "))
	}
	maps.DeleteFunc(sent, func(_, value hash) bool { return value == absent })
	if len(edits) == 0 && len(sent) > 0 {
		edits = []string{"someone removed " + Count(len(sent), "field") + " of it; Kubernetes does not record who removes a field"}
	}
	return edits
}

// maxNamedFields keeps an undo of a whole container from filling the screen.
const maxNamedFields = 4

// Match is true if the template is the very one that was sent, or if none is remembered.
func (t Templates) Match(workload metav1.Object) bool {
	return len(t.Sent)%(2*hashSize) != hashSize || templateHash(t.Key, podTemplate(workload)) == hash(t.Sent)
}
