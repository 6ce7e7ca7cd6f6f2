package ui

import (
	"strings"
	"testing"
	"time"

	"github.com/alchemy/alchemy/internal/rollout/watch"
)

func TestStatusTellsNamesakesApartAndEscapesCauses(t *testing.T) {
	now := time.Now()
	var out strings.Builder
	New(nil, &out, &out).Status([]watch.Status{
		{Kind: "Deployment", Namespace: "a", Name: "web", Desired: 3, Ready: 3, UpToDate: 3, Available: 3, State: watch.Ready, Created: now.Add(-11 * 24 * time.Hour)},
		{
			Kind: "Deployment", Namespace: "b", Name: "web", Desired: 4, Ready: 3, UpToDate: 1, Available: 3, State: watch.Stuck, Created: now.Add(time.Hour),
			Cause: "web-x is in a crash loop\n| \x1b[2Jbye", OldServing: new(3), Undo: "alchemy rollout undo web",
		},
		{Kind: "Job", Namespace: "a", Name: "db", Desired: 1, Ready: 1, State: watch.Complete, Created: now.Add(-40 * time.Second)},
		{Kind: "StatefulSet", Namespace: "a", Name: "db", State: watch.Missing},
	}, now)
	want := `NAME             READY   UP-TO-DATE   AVAILABLE   AGE   STATE
a/web            3/3     3            3           11d   ready
b/web            3/4     1            3           0s    stuck: web-x is in a crash loop
Job/db           1/1     -            -           40s   complete
StatefulSet/db   -       -            -           -     missing

b/web: stuck: web-x is in a crash loop
  | \u001b[2Jbye
  3 old pods still serve
  to go back: alchemy rollout undo web
`
	if out.String() != want {
		t.Errorf("got:\n%s", &out)
	}
}
