package keep_test

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/alchemy/alchemy/applier/internal/keep"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/wanted"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// situation starts as an object that the resource "own" recorded and that nobody else has. Each case edits it.
type situation struct {
	request model.Request
	entry   state.Entry
	live    *kube.Object
	// owner is a resource that wants the object, holder another of the stack that records it, and other another stack's entry.
	owner           *model.DesiredObject
	recorded, other *state.Entry
}

func newSituation(edit func(*situation)) *situation {
	s := &situation{entry: state.Entry{Key: object.Key{Kind: "Secret", Namespace: "shop", Name: "db"}, UID: "first"}, live: &kube.Object{}}
	s.remadeBy("first", kube.FieldManager)
	edit(s)
	return s
}

func (s *situation) remadeBy(uid, manager string) {
	s.live.Object = map[string]any{"metadata": map[string]any{"uid": uid}}
	s.live.SetManagedFields([]metav1.ManagedFieldsEntry{{Manager: manager}})
}

func (s *situation) rules() (keep.Rules, *model.Others) {
	id, record := model.IDOf(&s.entry), state.New("shop", "default")
	record.Resources["own"] = &state.Resource{Objects: []*state.Entry{&s.entry}}
	desired, others := &model.Desired{}, &model.Others{}
	if s.recorded != nil {
		s.recorded.Key = id.Key
		record.Resources["holder"] = &state.Resource{Objects: []*state.Entry{s.recorded}}
	}
	if s.owner != nil {
		s.owner.ID = id
		resource := model.Resource{ID: s.owner.Resource, Spec: &schema.Resource{}, Scope: model.Whole}
		desired.Resources = []*model.DesiredResource{{Resource: resource, Objects: []*model.DesiredObject{s.owner}}}
	}
	if s.other != nil {
		others.Entries = map[model.ObjectID][]model.OtherEntry{id: {{OtherStack: model.OtherStack{Stack: "b", Stage: "default"}, Entry: s.other}}}
	}
	recorded := model.NewRecorded(record, model.ObjectID{Key: object.NamespaceKey("states")})
	return keep.Rules{Request: s.request, Recorded: recorded, Wanted: wanted.New(recorded, desired, nil)}, others
}

func TestReasons(t *testing.T) {
	const (
		deleted  = ""
		retained = "kept: it is retained"
		builtIn  = "kept: it is built into the cluster"
		holds    = "kept: it holds the state"
		never    = "kept: its adoption was never applied"
		theirs   = "left: someone else has since created it under the same name"
		byB      = "kept: it is retained by stack b"
		bHasIt   = "kept: stack b has it"
	)
	policy := func(value string) func(*situation) {
		return func(s *situation) { s.live.SetAnnotations(map[string]string{"helm.sh/resource-policy": value}) }
	}
	for _, c := range []struct {
		name                             string
		edit                             func(*situation)
		remove, cleanUp, recreate, rerun string
	}{
		{"nobody has it", func(*situation) {}, deleted, deleted, deleted, deleted},
		{"its own resource wants it", func(s *situation) { s.owner = &model.DesiredObject{Resource: "own"} }, "kept: own has it", deleted, deleted, deleted},
		{"another resource wants it", func(s *situation) { s.owner = &model.DesiredObject{Resource: "next"} }, "kept: next has it", "kept: next has it", deleted, deleted},
		{
			"another resource wants and retains it", func(s *situation) { s.owner = &model.DesiredObject{Resource: "next", Keep: true} },
			"kept: next has it", "kept: next has it", "kept: it is retained by next", "kept: it is retained by next",
		},
		// The diff gives every removal of an object the wish of any to retain it.
		{
			"a departing resource retained it", func(s *situation) { s.recorded = &state.Entry{Keep: true} },
			deleted, "kept: it is retained by holder", "kept: it is retained by holder", deleted,
		},
		{"its own resource retains it", func(s *situation) { s.entry.Keep = true }, retained, retained, retained, deleted},
		{"Helm's annotation", policy("keep"), retained, retained, retained, deleted},
		{"Helm's annotation, spelt otherwise", policy(" Keep "), retained, retained, retained, deleted},
		{"another value of the annotation", policy("delete"), deleted, deleted, deleted, deleted},
		{"a built-in Namespace", func(s *situation) { s.entry.Key = object.NamespaceKey("kube-system") }, builtIn, builtIn, builtIn, deleted},
		{"a Secret with such a name", func(s *situation) { s.entry.Name = "default" }, deleted, deleted, deleted, deleted},
		{"the state's Namespace", func(s *situation) { s.entry.Key = object.NamespaceKey("states") }, holds, holds, holds, deleted},
		{
			"the state's Namespace in a destroy", func(s *situation) { s.entry.Key, s.request.DeleteState = object.NamespaceKey("states"), true },
			deleted, deleted, deleted, deleted,
		},
		{"an adoption that was not applied", func(s *situation) { s.entry.Phase = state.Adopting; s.remadeBy("first", "helm") }, never, deleted, deleted, deleted},
		{"an adoption that was applied", func(s *situation) { s.entry.Phase = state.Adopting }, deleted, deleted, deleted, deleted},
		{"an adoption that cannot be told", func(s *situation) { s.entry.Phase = state.Joining }, never, deleted, deleted, deleted},
		{"made anew by hand", func(s *situation) { s.remadeBy("second", "kubectl") }, theirs, deleted, deleted, deleted},
		{"made anew by an unseen stack", func(s *situation) { s.remadeBy("second", kube.FieldManager) }, theirs, deleted, deleted, deleted},
		{
			"made anew by a run that was killed", func(s *situation) { s.entry.Sending = true; s.remadeBy("second", kube.FieldManager) },
			deleted, deleted, deleted, deleted,
		},
		{"made by hand after a killed run", func(s *situation) { s.entry.UID = ""; s.remadeBy("second", "kubectl") }, theirs, deleted, deleted, deleted},
		{"another stack has it", func(s *situation) { s.other = &state.Entry{} }, bHasIt, bHasIt, bHasIt, deleted},
		{"another stack retains it", func(s *situation) { s.other = &state.Entry{Keep: true} }, bHasIt, byB, byB, byB},
		{"another stack retains it as a hook", func(s *situation) { s.other = &state.Entry{Keep: true, Hook: true} }, bHasIt, byB, byB, deleted},
		{"another stack is letting it go", func(s *situation) { s.other = &state.Entry{Phase: state.Leaving} }, deleted, deleted, deleted, deleted},
	} {
		s := newSituation(c.edit)
		rules, others := s.rules()
		for purpose, want := range map[keep.Purpose]string{keep.Remove: c.remove, keep.CleanUp: c.cleanUp, keep.Recreate: c.recreate, keep.Rerun: c.rerun} {
			candidate := keep.Candidate{Purpose: purpose, ID: model.IDOf(&s.entry), Resource: "own", Entry: &s.entry, Retained: s.entry.Keep, Live: s.live}
			if got := rules.Reason(candidate, others).String(); got != want {
				t.Errorf("%s, purpose %d: got %q, want %q", c.name, purpose, got, want)
			}
		}
	}
}

func TestRefuseRecreate(t *testing.T) {
	for _, c := range []struct {
		name             string
		flag, disposable bool
		edit             func(*situation)
		want             string
	}{
		{"no flag", false, false, func(*situation) {}, "--recreate deletes and creates the object"},
		{"the flag", true, false, func(*situation) {}, ""},
		{"a Job needs no flag", false, true, func(*situation) {}, ""},
		{"retained", true, false, func(s *situation) { s.entry.Keep = true }, "the object is retained, so it is never recreated"},
		{"shared", true, false, func(s *situation) { s.other = &state.Entry{} }, "stack b has the object too, so it is never recreated"},
		{"a Job that another stack retains", false, true, func(s *situation) { s.other = &state.Entry{Keep: true} }, "retained by stack b"},
	} {
		s := newSituation(c.edit)
		s.request.Recreate = c.flag
		rules, others := s.rules()
		desired := &model.DesiredObject{ID: model.IDOf(&s.entry), Resource: "own", Keep: s.entry.Keep, Disposable: c.disposable}
		err := rules.RefuseRecreate(&model.ObjectChange{DesiredObject: desired, Live: s.live}, "type cannot be changed", []string{"type"}, others)
		if (err == nil) != (c.want == "") || (err != nil && !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s: got %v, want %q", c.name, err, c.want)
		}
	}
}
