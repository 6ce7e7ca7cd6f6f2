package applier_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/alchemy/alchemy/internal/cluster"
	"github.com/alchemy/alchemy/internal/cluster/eks/ekstest"
	"github.com/alchemy/alchemy/internal/dev/testcluster"
	"github.com/alchemy/alchemy/schema"
)

func TestEKSResourcesFollowTheirWorkload(t *testing.T) {
	w := eksStart(t, testcluster.Shared(t))
	w.aws.Lag(1)
	_, err := w.applier().Plan(t.Context(), w.plan(w.workload("api", "api", "A", "B")))
	w.must(err)
	w.wantNoCall(eksWrites...)

	w.must(w.apply(w.workload("api", "api", "A", "B")))
	w.wantInAWS("repository api", "role api A B", "association api")
	w.wantImages()

	w.aws.TakeCalls()
	w.must(w.apply(w.workload("api", "api", "A", "B")))
	if calls := w.aws.TakeCalls(); !slices.Equal(calls, []string{"eks:DescribeCluster"}) {
		t.Errorf("an apply with no change called %v", calls)
	}

	w.must(w.apply(w.workload("api", "api", "B", "C")))
	w.wantInAWS("repository api", "role api B C", "association api")

	w.must(w.apply(w.workload("backend", "api", "B", "C")))
	w.wantInAWS("repository backend", "role backend B C", "association backend")
	w.wantNoCall("Create", "Delete")

	w.namespace = w.server.Namespace(t)
	w.must(w.apply(w.workload("backend", "api", "B", "C"), w.workload("web", "web", "A")))
	w.wantInAWS("repository backend", "repository web", "role backend B C", "role web A", "association backend", "association web")
	w.wantImages()

	w.must(w.apply(w.workload("backend", "server", "B")))
	w.wantInAWS("repository backend", "role backend B", "association backend")
	w.wantImages()

	w.must(w.apply(w.workload("backend", "server")))
	w.wantInAWS("repository backend")

	w.wantDestroyed()
	w.wantImages()
}

func TestEKSFailedReplacementKeepsTheOldResources(t *testing.T) {
	w := eksStart(t, testcluster.Shared(t))
	w.must(w.apply(w.workload("api", "api", "A")))
	w.aws.TakeCalls()
	w.namespace = w.server.Namespace(t)
	next := w.workload("api", "api", "A")
	next.Workload.Identity.ManagedPolicyARNs = []string{"arn:aws:iam::111122223333:policy/typo"}
	if err := w.apply(next); err == nil || !strings.Contains(err.Error(), "policy/typo") {
		t.Fatalf("got %v", err)
	}
	w.wantNoCall("Delete", "Detach")
	w.wantDestroyed()
}

func TestEKSRetainedAndUntaggedResourcesStay(t *testing.T) {
	w := eksStart(t, testcluster.Shared(t))
	retained := w.workload("api", "api", "A")
	retained.Retain = true
	w.must(w.apply(retained, w.workload("web", "web")))
	delete(w.aws.Resources()[1].Tags, "alchemy/stack")
	w.must(w.destroy())
	w.wantWarning("lacks this stack's tags")
	w.wantInAWS("repository api", "repository web", "role api A", "association api")
}

func TestEKSRetainCoversWhatTheSameChangeGivesUp(t *testing.T) {
	w := eksStart(t, testcluster.Shared(t))
	w.must(w.apply(w.workload("api", "api")))
	renamed := w.workload("api", "server")
	renamed.Retain = true
	w.must(w.apply(renamed))
	w.wantImages()
}

func TestEKSAsksWhoItIsOnceForAllWorkloads(t *testing.T) {
	w := eksStart(t, testcluster.Shared(t))
	w.must(w.apply(w.workload("api", "api", "A"), w.workload("web", "web", "A")))
	if asked := strings.Count(fmt.Sprint(w.aws.TakeCalls()), "sts:"); asked != 1 {
		t.Errorf("it asked %d times", asked)
	}
}

func TestEKSIdentityNeedsAnEKSCluster(t *testing.T) {
	w := eksStart(t, testcluster.Shared(t))
	r := w.workload("api", "api", "A")
	r.Cluster = schema.Connection{Kubeconfig: w.server.Kubeconfig, Registry: "127.0.0.1:1"}
	if err := w.apply(r); err == nil || !strings.Contains(err.Error(), "EKS") {
		t.Errorf("got %v", err)
	}
	w.wantImages()
}

func TestEKSDestroyFindsResourcesByTagsWhenTheStateIsGone(t *testing.T) {
	w := eksStart(t, testcluster.Shared(t))
	w.must(w.apply(w.workload("api", "api", "A", "B")))

	w.prod.Unplug(true)
	if err := w.destroy(); !errors.Is(err, cluster.ErrUnreachable) {
		t.Fatalf("with the state unreachable: got %v", err)
	}
	w.wantInAWS("repository api", "role api A B", "association api")

	w.prod.Delete()
	for range 2 {
		w.must(w.destroy())
		w.wantInAWS()
		w.wantWarning(ekstest.Account)
	}
}

func TestEKSDestroyLooksAtTheStacksClusterWhenTheStatesIsGone(t *testing.T) {
	w := eksStart(t, testcluster.Shared(t))
	home := w.aws.AddCluster("home", w.server.Config)
	w.stack.State.Cluster = schema.Connection{EKS: schema.EKS{Name: "home"}}
	w.must(w.apply(w.workload("api", "api", "A")))
	home.Delete()
	w.must(w.destroy())
	w.wantInAWS()
}

func TestEKSClusterLostWithTheStateElsewhere(t *testing.T) {
	server := testcluster.Start(t, testcluster.Options{NoControllers: true})
	deployed := func(t *testing.T) *eksWorld {
		w := eksStart(t, server).keepStateElsewhere()
		w.must(w.apply(w.workload("api", "api", "A")))
		return w
	}
	t.Run("gone", func(t *testing.T) {
		w := deployed(t)
		w.prod.Delete()
		w.wantDestroyed()
	})
	t.Run("being deleted", func(t *testing.T) {
		w := deployed(t)
		w.prod.SetStatus("DELETING")
		w.must(w.destroy())
		w.prod.Delete()
		w.wantInAWS()
	})
	t.Run("unreachable", func(t *testing.T) {
		w := deployed(t)
		w.prod.Unplug(true)
		w.must(w.destroy())
		w.wantWarning("unreachable")
		w.wantInAWS()
		w.prod.Unplug(false)
		w.wantDestroyed()
		w.wantImages()
	})
	t.Run("another account", func(t *testing.T) {
		w := deployed(t)
		w.aws.SwitchAccount("444455556666")
		if err := w.destroy(); err == nil || !strings.Contains(err.Error(), ekstest.Account) {
			t.Errorf("got %v", err)
		}
		w.aws.SwitchAccount(ekstest.Account)
		w.wantDestroyed()
		w.wantImages()
	})
	t.Run("refused credentials", func(t *testing.T) {
		w := deployed(t)
		w.aws.Intercept(func(string) ekstest.Fault { return ekstest.Fault{Status: 403, Code: "AccessDeniedException"} })
		if err := w.destroy(); err == nil || !strings.Contains(err.Error(), "AccessDenied") {
			t.Errorf("got %v", err)
		}
		w.aws.Intercept(nil)
		w.wantDestroyed()
	})
	t.Run("pruned while unreachable, then wanted again", func(t *testing.T) {
		w := deployed(t)
		w.prod.Unplug(true)
		w.must(w.apply(w.settings()))
		w.wantInAWS()
		w.prod.Unplug(false)
		w.must(w.apply(w.workload("api", "api", "A")))
		w.wantInAWS("repository api", "role api A", "association api")
		w.wantImages()
	})
	t.Run("moved away from another account", func(t *testing.T) {
		w := deployed(t)
		w.aws.SwitchAccount("444455556666")
		moved := w.settings()
		moved.ID = "api"
		w.must(w.apply(moved))
		w.wantWarning(ekstest.Account)
		w.aws.SwitchAccount(ekstest.Account)
		w.wantDestroyed()
	})
	t.Run("made again under the same name", func(t *testing.T) {
		w := deployed(t)
		w.prod.Delete()
		w.server = testcluster.Shared(t)
		w.aws.AddCluster("prod", w.server.Config)
		_, err := w.server.Client.CoreV1().Namespaces().Create(t.Context(),
			&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.namespace}}, metav1.CreateOptions{})
		w.must(err)
		w.must(w.apply(w.workload("api", "api", "A")))
		w.wantInAWS("repository api", "role api A", "association api")
		w.wantImages()
	})
}

// cutAfter lets AWS take so many calls that change something, loses the answer to the last, and then answers no more.
// The state's writes stop at that moment too, as if the process had died. It reports whether the cut came.
func (w *eksWorld) cutAfter(writes int, home *testcluster.Proxy, run func() error) bool {
	w.Helper()
	var cut atomic.Bool
	w.aws.Intercept(func(call string) ekstest.Fault {
		if cut.Load() {
			return ekstest.Fault{Reset: true}
		}
		if eksIs(call, eksWrites) {
			writes--
		}
		cut.Store(writes == 0)
		return ekstest.Fault{Reset: cut.Load(), After: cut.Load()}
	})
	home.Intercept(func(r testcluster.Request) testcluster.Fault {
		// The Lease is orphaned, to spare the test the wait for it to expire.
		if cut.Load() && r.IsWrite() && !strings.Contains(r.Path, "/leases") {
			return testcluster.Fault{Status: http.StatusBadRequest}
		}
		return testcluster.Fault{}
	})
	err := run()
	w.aws.Intercept(nil)
	home.Intercept(nil)
	if cut.Load() != (err != nil) {
		w.Fatalf("cut is %v, and the run ended with %v", cut.Load(), err)
	}
	return cut.Load()
}

// A cut between two calls leaves AWS as it was after the last call that changed it, so those are the places to cut.
func TestEKSRunCutBetweenAnyTwoCalls(t *testing.T) {
	first := func(w *eksWorld) error { return w.apply(w.workload("api", "api", "A")) }
	for name, c := range map[string]struct {
		before, run func(*eksWorld) error
		writes      int
	}{
		"create":              {(*eksWorld).destroy, first, 4},
		"new id and policies": {first, func(w *eksWorld) error { return w.apply(w.workload("backend", "api", "B")) }, 5},
		"new name":            {first, func(w *eksWorld) error { return w.apply(w.workload("api", "server", "A")) }, 8},
		"destroy":             {first, (*eksWorld).destroy, 4},
	} {
		t.Run(name, func(t *testing.T) {
			server := testcluster.Shared(t)
			w, home := eksStart(t, server), server.Proxy(t)
			w.stack.State.Cluster = schema.Connection{Kubeconfig: home.Kubeconfig}
			for writes := 1; writes <= c.writes+1; writes++ {
				for _, applyAgain := range []bool{false, true} {
					w.must(c.before(w))
					if cut := w.cutAfter(writes, home, func() error { return c.run(w) }); cut != (writes <= c.writes) {
						t.Fatalf("cut is %v at write %d of %d", cut, writes, c.writes)
					}
					if applyAgain {
						w.must(w.apply(w.workload("backend", "api", "C")))
						w.wantInAWS("repository backend", "role backend C", "association backend")
						w.wantImages()
					}
					w.wantDestroyed()
					w.wantImages()
				}
			}
		})
	}
}
