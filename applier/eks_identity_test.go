package applier_test

import (
	"net/http"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/alchemy/alchemy/internal/dev/testcluster"
)

// generation counts the changes to the Deployment's spec, each of which would roll its pods.
func (w *eksWorld) generation(name string) int64 {
	deployment, err := w.server.Client.AppsV1().Deployments(w.namespace).Get(w.Context(), name, metav1.GetOptions{})
	w.must(err)
	return deployment.Generation
}

func TestEKSANewIdentityRestartsThePodsOnce(t *testing.T) {
	w := eksStart(t, testcluster.Bare(t))
	w.must(w.apply(w.workload("api", "api")))
	changes, err := w.applier().Plan(t.Context(), w.plan(w.workload("api", "api", "A")))
	if w.must(err); !strings.Contains(summary(changes), "its pods are restarted") {
		t.Errorf("the plan is:\n%s", summary(changes))
	}

	// The first try gets as far as the association, and no pod gets credentials in time.
	w.aws.LagPods(1000)
	if err := w.apply(w.workload("api", "api", "A")); err == nil || !strings.Contains(err.Error(), "no credentials") || w.generation("api") != 1 {
		t.Fatalf("got %v, and generation %d", err, w.generation("api"))
	}
	w.aws.CatchUp()
	w.must(w.apply(w.workload("api", "api", "A")))
	w.must(w.apply(w.workload("api", "api", "B")))
	w.must(w.apply(w.workload("renamed", "api", "B")))
	if got := w.generation("api"); got != 2 {
		t.Errorf("the Deployment is at generation %d, want 2", got)
	}
}

func TestEKSAWorkloadWaitsUntilItsPodsWouldGetCredentials(t *testing.T) {
	proxy := testcluster.Bare(t).Proxy(t)
	server := *testcluster.Bare(t)
	server.Config = proxy.Config
	w := eksStart(t, &server)
	w.aws.LagPods(2)
	w.must(w.apply(w.workload("api", "api", "A")))
	tries := 0
	for _, r := range proxy.Requests() {
		if strings.HasSuffix(r.Path, "/pods") && r.Query.Has("dryRun") {
			tries++
		} else if r.IsWrite() && strings.Contains(r.Path, "/deployments/") && tries != 3 {
			t.Errorf("the Deployment was written after %d pods were tried, want 3", tries)
		}
	}

	proxy.Intercept(func(r testcluster.Request) (fault testcluster.Fault) {
		if strings.HasSuffix(r.Path, "/pods") {
			fault.Status = http.StatusForbidden
		}
		return fault
	})
	w.must(w.apply(w.workload("web", "web", "A")))
	w.wantWarning("cannot tell whether new pods get their identity")
}
