package diff_test

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/alchemy/alchemy/applier/internal/diff"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/wanted"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// scenario is a diff's input and the answers to its questions. An object is spelt as "Kind/name".
type scenario struct {
	request model.Request
	state   *state.State
	desired model.Desired
	live    model.Live
	others  model.Others
	// dryRuns and lookErrors are by the object's name. Any other dry run passes with no difference.
	dryRuns    map[string]model.DryRun
	lookErrors map[string]error
}

var groups = map[string]string{"Job": "batch", "Deployment": "apps", "ValidatingWebhookConfiguration": "admissionregistration.k8s.io"}

func idOf(name string) model.ObjectID {
	kind, name, _ := strings.Cut(name, "/")
	key := object.Key{Group: groups[kind], Kind: kind, Name: name}
	if namespaced, _ := object.BuiltinScope(key.GroupKind()); namespaced {
		key.Namespace = "shop"
	}
	return model.ObjectID{Key: key}
}

func nameOf(id model.ObjectID) string { return id.Kind + "/" + id.Name }

func newScenario(setUp func(*scenario)) *scenario {
	s := &scenario{
		request: model.Request{Mode: model.Mode{Deploys: true}, Stack: schema.Stack{Name: "shop", Stage: "default"}, Suggest: func(words ...string) string { return strings.Join(words, " ") }},
		state:   &state.State{Resources: map[string]*state.Resource{}}, live: model.Live{},
		others:  model.Others{Entries: map[model.ObjectID][]model.OtherEntry{}},
		dryRuns: map[string]model.DryRun{}, lookErrors: map[string]error{},
	}
	setUp(s)
	return s
}

// exists puts an object in the cluster, with a UID that tells who made it.
func (s *scenario) exists(name, manager string) *kube.Object {
	live := &kube.Object{}
	live.SetUID(types.UID(name + " by " + manager))
	live.SetManagedFields([]metav1.ManagedFieldsEntry{{Manager: manager}})
	s.live[idOf(name)] = live
	return live
}

// applied records that a resource made an object, which exists.
func (s *scenario) applied(resource, name string) *state.Entry {
	record := cmp.Or(s.state.Resources[resource], &state.Resource{Fingerprint: "before"})
	entry := &state.Entry{Key: idOf(name).Key, UID: string(s.exists(name, kube.FieldManager).GetUID())}
	record.Objects, s.state.Resources[resource] = append(record.Objects, entry), record
	return entry
}

// sharedWithB has another stack record an object that exists.
func (s *scenario) sharedWithB(name string) *state.Entry {
	entry := &state.Entry{UID: string(s.live[idOf(name)].GetUID())}
	s.others.Entries[idOf(name)] = []model.OtherEntry{{OtherStack: model.OtherStack{Stack: "b", Stage: "default"}, Entry: entry}}
	return entry
}

// wants adds a new or changed resource to the plan.
func (s *scenario) wants(resource string, names ...string) *model.DesiredResource {
	r := &model.DesiredResource{Resource: model.Resource{
		ID: resource, Spec: &schema.Resource{}, Record: s.state.Resources[resource], Scope: model.Whole, Fingerprint: "after",
	}}
	for _, name := range names {
		r.Objects = append(r.Objects, &model.DesiredObject{ID: idOf(name), Resource: resource, Digest: "after", Body: model.NewBody(map[string]any{}, nil)})
	}
	s.desired.Resources = append(s.desired.Resources, r)
	return r
}

// compute answers the diff's questions until it has none. It returns them too.
func (s *scenario) compute(t *testing.T) (changes *model.ChangeSet, asked []string, err error) {
	recorded := model.NewRecorded(s.state, model.ObjectID{})
	in := diff.Input{Request: s.request, Recorded: recorded, Desired: &s.desired, Wanted: wanted.New(recorded, &s.desired, s.live), Observed: model.Observed{
		Live: s.live, Found: map[model.ObjectID]model.Found{}, DryRuns: map[model.DryRunKey]model.DryRun{},
	}}
	for range 10 {
		changes, questions, err := diff.Compute(in)
		if err != nil || questions.None() {
			return changes, asked, err
		}
		asked = append(asked, s.answer(questions, &in.Observed)...)
	}
	t.Fatalf("the questions never end: %v", asked)
	return nil, nil, nil
}

func (s *scenario) answer(q model.Questions, known *model.Observed) (asked []string) {
	for _, entry := range q.Find {
		id := model.IDOf(&entry)
		known.Found[id] = model.Found{Reached: true, Live: s.live[id], Err: s.lookErrors[nameOf(id)]}
		asked = append(asked, "find "+nameOf(id))
	}
	if q.Others {
		known.Others, asked = &s.others, append(asked, "others")
	}
	for _, request := range q.DryRuns {
		name := nameOf(request.Object.ID)
		answer := s.dryRuns[name]
		if answer.Live = request.Live; request.Kind == model.TryRecreate {
			answer = s.dryRuns[name+" as "+request.As]
		}
		known.DryRuns[request.DryRunKey] = answer
		verbs := map[model.DryRunKind]string{model.TryUpdate: "update ", model.TryCreate: "create ", model.TryRecreate: "recreate "}
		asked = append(asked, "try "+verbs[request.Kind]+name)
	}
	return asked
}

// sameInput reports whether the two scenarios give the diff equal values.
func (s *scenario) sameInput(other *scenario) bool {
	return reflect.DeepEqual([]any{s.state, s.desired, s.live, s.others.Entries}, []any{other.state, other.desired, other.live, other.others.Entries})
}

// spell gives a line for each object, removal and refusal.
func spell(changes *model.ChangeSet) (lines []string) {
	add := func(words ...string) {
		lines = append(lines, strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " "))
	}
	when := func(holds bool, word string) string { return map[bool]string{true: word}[holds] }
	for _, r := range changes.Resources {
		for _, o := range r.Objects {
			add(r.ID+":", string(o.Action), nameOf(o.ID), when(o.Unverified, "unverified"), when(o.Inherits, "inherited"), when(o.Note != "", "("+o.Note+")"))
		}
		if r.Refused != nil {
			problem, _, _ := strings.Cut(r.Refused.Error(), "\n")
			add(r.ID+":", "refused:", problem[strings.Index(problem, "shop/"):])
		}
	}
	for _, m := range changes.Removals() {
		fate := cmp.Or(m.Kept.String(), when(m.Skipped, "skipped"), when(m.Err != nil, fmt.Sprint(m.Err)), when(m.Deletes(), "delete"), "already gone")
		add(m.Resource+":", "drop", when(m.Entry.Old, "old"), nameOf(m.ID), when(m.First, "first"), "("+fate+")")
	}
	for _, refusal := range changes.Refusals {
		_, rest, _ := strings.Cut(refusal, " had ")
		add("refused: had", rest)
	}
	return lines
}
