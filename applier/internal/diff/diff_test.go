package diff_test

import (
	"errors"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/cluster"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

const a, b = "ConfigMap/a", "ConfigMap/b"

var (
	differs   = model.DryRun{Differences: []fields.Difference{{Path: "data.x", Before: "1", After: "2"}}}
	invalid   = model.DryRun{Err: apierrors.NewBadRequest("no")}
	immutable = model.DryRun{Err: apierrors.NewBadRequest("immutable"), Immutable: []string{"data"}}
)

// diffCase wants the lines of spell, and the questions that it takes. Both are joined by semicolons.
type diffCase struct {
	name        string
	setUp       func(*scenario)
	want, asked string
}

func check(t *testing.T, cases []diffCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			s := newScenario(c.setUp)
			changes, asked, err := s.compute(t)
			if err != nil {
				t.Fatal(err)
			}
			if got := strings.Join(spell(changes), "; "); got != c.want {
				t.Errorf("changes:\n got %s\nwant %s", got, c.want)
			}
			if got := strings.Join(asked, "; "); got != c.asked {
				t.Errorf("questions:\n got %s\nwant %s", got, c.asked)
			}
			if !s.sameInput(newScenario(c.setUp)) {
				t.Error("the diff changed its input")
			}
		})
	}
}

func TestActions(t *testing.T) {
	changed := func(s *scenario, answer model.DryRun) *model.DesiredResource {
		s.applied("r", a)
		s.dryRuns[a] = answer
		return s.wants("r", a)
	}
	check(t, []diffCase{
		{"new", func(s *scenario) { s.wants("r", a) }, "r: create ConfigMap/a", ""},
		{"new, in a plan", func(s *scenario) { s.wants("r", a); s.request.Preview = true }, "r: create ConfigMap/a", "try create ConfigMap/a"},
		{"unchanged", func(s *scenario) { s.applied("r", a); s.wants("r").Scope = model.Unchanged }, "", ""},
		{"changed", func(s *scenario) { changed(s, differs) }, "r: update ConfigMap/a", "others; try update ConfigMap/a"},
		{"as it is live", func(s *scenario) { changed(s, model.DryRun{}) }, "r: none ConfigMap/a", "others; try update ConfigMap/a"},
		{"deleted by hand", func(s *scenario) { changed(s, differs); clear(s.live) }, "r: create ConfigMap/a", ""},
		{
			"terminating", func(s *scenario) { changed(s, differs); s.live[idOf(a)].SetDeletionTimestamp(new(metav1.Unix(1, 0))) },
			"r: create ConfigMap/a", "",
		},
		{"someone else's", func(s *scenario) { s.exists(a, "helm"); s.wants("r", a) }, "r: adopt ConfigMap/a", "others; try update ConfigMap/a"},
		{"made anew by hand", func(s *scenario) { changed(s, differs); s.exists(a, "kubectl") }, "r: adopt ConfigMap/a", "others; try update ConfigMap/a"},
		{
			"another stack's", func(s *scenario) { s.exists(a, kube.FieldManager); s.sharedWithB(a); s.wants("r", a) },
			"r: adopt ConfigMap/a inherited (stack b has it too)", "others; try update ConfigMap/a",
		},
		{
			"retained by another stack", func(s *scenario) { s.exists(a, kube.FieldManager); s.sharedWithB(a).Keep = true; s.wants("r", a) },
			"r: adopt ConfigMap/a (stack b has it too)", "others; try update ConfigMap/a",
		},
		{
			"immutable", func(s *scenario) { changed(s, immutable) },
			"r: update ConfigMap/a; r: refused: shop/a: data cannot be changed: --recreate deletes and creates the object", "others; try update ConfigMap/a",
		},
		{
			"immutable, with --recreate", func(s *scenario) { changed(s, immutable); s.request.Recreate = true },
			"r: recreate ConfigMap/a (data cannot be changed in place)", "others; try update ConfigMap/a; try recreate ConfigMap/a",
		},
		{
			"immutable and shared", func(s *scenario) { changed(s, immutable); s.sharedWithB(a); s.request.Recreate = true },
			"r: update ConfigMap/a; r: refused: shop/a: data cannot be changed, and stack b has the object too, so it is never recreated",
			"others; try update ConfigMap/a",
		},
		{"invalid", func(s *scenario) { changed(s, invalid) }, "r: update ConfigMap/a; r: refused: shop/a: no", "others; try update ConfigMap/a"},
		{
			"invalid with a stand-in", func(s *scenario) { changed(s, invalid).Objects[0].Body = model.NewBody(nil, []string{"db's uid"}) },
			"r: update ConfigMap/a unverified", "others; try update ConfigMap/a",
		},
		{
			"in a Namespace that is still to come", func(s *scenario) { s.wants("r", "Namespace/shop", a); s.request.Preview = true },
			"r: create Namespace/shop; r: create ConfigMap/a unverified", "try create Namespace/shop",
		},
		{
			"a failed Job, with --force", func(s *scenario) {
				s.applied("r", "Job/j")
				s.live[idOf("Job/j")].Object["status"] = map[string]any{"conditions": []any{map[string]any{"type": "Failed", "status": "True"}}}
				s.wants("r", "Job/j")
				s.request.Force = true
			},
			"r: recreate Job/j (it failed, so it runs again)", "others; try recreate Job/j",
		},
	})
}

func TestRemovals(t *testing.T) {
	const look = "find ConfigMap/a; others"
	departs := func(s *scenario) {
		s.applied("r", a)
		s.request.Mode = model.Mode{DeleteOwnData: true, DeleteState: true}
	}
	pruned := func(s *scenario) *model.DesiredResource { s.applied("r", a); return s.wants("r", b) }
	check(t, []diffCase{
		{"departed", departs, "r: drop ConfigMap/a (delete)", look},
		{"already gone", func(s *scenario) { departs(s); clear(s.live) }, "r: drop ConfigMap/a (already gone)", look},
		{"retained in the state", func(s *scenario) { s.applied("r", a).Keep = true; s.request.AllowEmpty = true }, "r: drop ConfigMap/a (kept: it is retained)", ""},
		{
			"retained in the file", func(s *scenario) { departs(s); s.request.Retained.IDs = map[string]bool{"r": true} },
			"r: drop ConfigMap/a (kept: it is retained)", "",
		},
		{
			"retained by one of two", func(s *scenario) { departs(s); s.applied("other", a).Keep = true },
			"r: drop ConfigMap/a (kept: it is retained); other: drop ConfigMap/a (kept: it is retained)", "",
		},
		{"another stack's", func(s *scenario) { departs(s); s.sharedWithB(a) }, "r: drop ConfigMap/a (kept: stack b has it)", look},
		{
			"made anew by hand", func(s *scenario) { departs(s); s.exists(a, "kubectl") },
			"r: drop ConfigMap/a (left: someone else has since created it under the same name)", look,
		},
		{
			"renamed", func(s *scenario) { s.applied("old", a); s.wants("new", a) },
			"new: none ConfigMap/a; old: drop ConfigMap/a (kept: new has it)", "others; try update ConfigMap/a",
		},
		{"pruned", func(s *scenario) { pruned(s) }, "r: create ConfigMap/b; r: drop ConfigMap/a (delete)", look + "; try create ConfigMap/b"},
		{
			"pruned for an invalid one", func(s *scenario) { pruned(s); s.dryRuns[b], s.dryRuns[b+" as a"] = invalid, invalid },
			"r: create ConfigMap/b; r: refused: shop/b: no; r: drop ConfigMap/a (delete)", look + "; try create ConfigMap/b; try recreate ConfigMap/b",
		},
		{
			"pruned for one that it is in the way of", func(s *scenario) { pruned(s); s.dryRuns[b] = invalid },
			"r: create ConfigMap/b (the server refuses it beside ConfigMap shop/a, which is deleted first, and restored if this fails); r: drop ConfigMap/a (delete)",
			look + "; try create ConfigMap/b; try recreate ConfigMap/b",
		},
		{"pruned, with --no-preflight", func(s *scenario) { pruned(s); s.request.NoPreflight = true }, "r: create ConfigMap/b; r: drop ConfigMap/a (delete)", look},
		{"replaced", func(s *scenario) { pruned(s).Spec.Identity = "new" }, "r: create ConfigMap/b; r: drop old ConfigMap/a (delete)", look + "; try create ConfigMap/b"},
		{"pending", func(s *scenario) { s.applied("r", a); s.wants("r").Pending = true }, "", ""},
		{"departed, with --only", func(s *scenario) { s.applied("old", a); s.wants("r", b); s.request.Only = []string{"r"} }, "r: create ConfigMap/b", ""},
		{
			"wanted outside --only", func(s *scenario) {
				pruned(s)
				s.request.Only, s.desired.Reserved.Keys = []string{"r"}, map[object.Key]bool{idOf(a).Key: true}
			},
			"r: create ConfigMap/b", "",
		},
		{"drift deletes nothing", func(s *scenario) {
			s.applied("r", a)
			s.request.Mode = model.Mode{AsApplied: true, NoRemovals: true, UpdatesOnly: true}
		}, "", ""},
		{
			"a webhook goes first", func(s *scenario) { departs(s); s.applied("r", "ValidatingWebhookConfiguration/w") },
			"r: drop ConfigMap/a (delete); r: drop ValidatingWebhookConfiguration/w first (delete)", "find ConfigMap/a; find ValidatingWebhookConfiguration/w; others",
		},
		{
			"a webhook that refuses an object goes first", func(s *scenario) {
				const webhook = "ValidatingWebhookConfiguration/w"
				s.applied("r", a)
				s.applied("r", webhook)
				s.live[idOf(webhook)].Object["webhooks"] = []any{map[string]any{"name": "gate"}}
				s.dryRuns[a] = model.DryRun{Err: apierrors.NewBadRequest(`admission webhook "gate" denied the request`)}
				s.wants("r", a)
			},
			"r: update ConfigMap/a unverified; r: drop ValidatingWebhookConfiguration/w first (delete)",
			"find ValidatingWebhookConfiguration/w; others; try update ConfigMap/a",
		},
		{
			"unreachable", func(s *scenario) {
				departs(s)
				s.lookErrors[a], s.state.Resources["r"].SkipUnreachable = cluster.ErrUnreachable, true
			},
			"r: drop ConfigMap/a (skipped)", look,
		},
		{"unreadable", func(s *scenario) { departs(s); s.lookErrors[a] = errors.New("forbidden") }, "r: drop ConfigMap/a (forbidden)", look},
		{
			"an empty stack", func(s *scenario) { s.applied("r", a) },
			"r: drop ConfigMap/a (delete); refused: had 1 objects, and now has none (--allow-empty goes ahead)", look,
		},
		{
			"an empty resource", func(s *scenario) { s.applied("r", a); s.wants("r") },
			"r: drop ConfigMap/a (delete); refused: had 1 objects, and now has none (--allow-empty goes ahead)", look,
		},
	})
}

func TestAnUnreadableStateStopsDeletes(t *testing.T) {
	damaged := errors.New("damaged")
	s := newScenario(func(s *scenario) { s.applied("r", a); s.others.Unreadable = damaged })
	if _, _, err := s.compute(t); !errors.Is(err, damaged) {
		t.Errorf("got %v, want an error that names the other state", err)
	}
}
