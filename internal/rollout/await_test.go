package rollout_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/alchemy/alchemy/internal/dev/testcluster"
	"github.com/alchemy/alchemy/internal/rollout"
	"github.com/alchemy/alchemy/internal/rollout/rollouttest"
	"github.com/alchemy/alchemy/internal/rollout/watch"
)

// waiter is an Await in the background.
type waiter struct {
	scene
	result chan error
	mu     sync.Mutex
	lines  []string
}

func (s scene) await(watcher *watch.Watcher, o watch.Options, targets ...rollout.Target) *waiter {
	w := &waiter{scene: s, result: make(chan error, 1)}
	o.Timeout = patience
	o.Progress = func(line string) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.lines = append(w.lines, line)
	}
	go func() { w.result <- watcher.Await(s.t.Context(), targets, o) }()
	return w
}

// says waits for a line of progress, after which the wait must still be going on.
func (w *waiter) says(text string) {
	w.t.Helper()
	w.eventually("the progress "+text, func() bool {
		select {
		case err := <-w.result:
			w.t.Fatalf("the wait ended before %q, with: %v", text, err)
		default:
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		return slices.ContainsFunc(w.lines, func(line string) bool { return strings.Contains(line, text) })
	})
}

func (w *waiter) passes() {
	w.t.Helper()
	if err := <-w.result; err != nil {
		w.t.Fatal(err)
	}
}

func TestAwaitTellsACauseAndOutlastsIt(t *testing.T) {
	s := newScene(t)
	s.release()
	w := s.await(s.watcher(), watch.Options{}, s.apply(image("shop/web:2")))
	pod := must(s.Stall("web", unpullable))[0]
	w.says(pod.Name + " cannot pull shop/web:2")
	check(s.Set(t.Context(), pod, rollouttest.Healthy))
	must(s.Roll("web"))
	w.passes()
}

func TestAwaitGivesUpWithTheCause(t *testing.T) {
	s := newScene(t)
	s.release()
	targets, watcher := []rollout.Target{s.apply(image("shop/web:2"))}, s.watcher()
	must(s.Stall("web", unpullable))
	cause := []string{"cannot pull shop/web:2", "2 old pods still serve", "alchemy rollout undo web"}
	wantError(t, watcher.Await(t.Context(), targets, watch.Options{FailFast: true}), cause...)
	wantError(t, watcher.Await(t.Context(), targets, watch.Options{Timeout: 2 * time.Second}), append(cause, "not ready after 2s")...)

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if err := watcher.Await(cancelled, targets, watch.Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("an interrupt gave %v", err)
	}
}

func TestAPodWithNoProbeIsNotBelievedAtOnce(t *testing.T) {
	s := newScene(t)
	target := s.upgrade(s.release(), image("shop/web:2"))
	pod := must(s.Roll("web"))[0]
	upAfter := func(restarts int32) rollouttest.Fate {
		status := corev1.ContainerStatus{Ready: true, State: rollouttest.Running(notYet), RestartCount: restarts}
		if restarts > 0 {
			status.LastTerminationState = rollouttest.Ended(3)
		}
		return rollouttest.Container(corev1.PodRunning, 0, status)
	}
	check(s.Set(t.Context(), pod, upAfter(0)))
	s.wantSummary(target, "ready")
	w := s.await(s.watcher(), watch.Options{FailFast: true}, target)
	w.says("must stay up")
	check(s.Set(t.Context(), pod, upAfter(2)))
	wantError(t, <-w.result, "crash loop", "code 3", "no old pod serves", "--to-revision 1")
}

func TestAwaitWatchesOnceForAll(t *testing.T) {
	s := newScene(t)
	proxy := s.cluster.Proxy(t)
	watcher := s.watcherWith(proxy.Config)
	inert := []rollout.Target{{APIVersion: "v1", Kind: "ConfigMap", Name: "a"}, {APIVersion: "batch/v1", Kind: "CronJob", Name: "a"}}
	if err := watcher.Await(t.Context(), inert, watch.Options{Condition: "Synced"}); err != nil || len(proxy.Requests()) > 0 {
		t.Fatalf("objects with no readiness gave %v after %d requests", err, len(proxy.Requests()))
	}
	var targets []rollout.Target
	for i := range 6 {
		targets = append(targets, s.apply(func(d *appsv1.Deployment) { d.Name = fmt.Sprint("web", i) }))
	}
	var waiters []*waiter
	for _, target := range targets {
		waiters = append(waiters, s.await(watcher, watch.Options{}, target))
	}
	for i, w := range waiters {
		w.says("rolling")
		must(s.Roll(targets[i].Name))
		w.passes()
	}
	// A list and a watch each of Deployments, ReplicaSets, pods and events.
	if requests := proxy.Requests(); len(requests) > 8 {
		t.Errorf("%d requests: %v", len(requests), requests)
	}
}

func TestAwaitOutlastsAFailingServer(t *testing.T) {
	s := newScene(t)
	proxy := s.cluster.Proxy(t)
	proxy.Intercept(func(testcluster.Request) testcluster.Fault {
		return testcluster.Fault{Status: http.StatusServiceUnavailable}
	})
	w := s.await(s.watcherWith(proxy.Config), watch.Options{FailFast: true}, s.apply())
	w.says("retrying")

	// Each reset takes the open watches with it.
	var requests atomic.Int32
	proxy.Intercept(func(testcluster.Request) testcluster.Fault { return testcluster.Fault{Reset: requests.Add(1)%4 == 0} })
	w.says("rolling")
	must(s.Roll("web"))
	w.passes()
}

func TestAStaleCopyIsNeverUsed(t *testing.T) {
	s := newScene(t)
	proxy := s.cluster.Proxy(t)
	proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
		if r.Query.Has("watch") {
			<-t.Context().Done()
		}
		return testcluster.Fault{}
	})
	watcher := s.watcherWith(proxy.Config)
	s.await(watcher, watch.Options{}, s.release()).passes()
	w := s.await(watcher, watch.Options{}, s.apply(image("shop/web:2")))
	w.says("rolling")
	must(s.Roll("web"))
	w.passes()

	const service = `{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: %s, ports: [{port: 80}]}}`
	s.await(watcher, watch.Options{}, s.create("services", fmt.Sprintf(service, "ClusterIP")).Target).passes()
	s.await(watcher, watch.Options{}, s.create("services", fmt.Sprintf(service, "LoadBalancer")).Target).says("no address yet")
}

func TestAwaitFailsForWhatIsGone(t *testing.T) {
	s := newScene(t)
	target := s.apply()
	w := s.await(s.watcher(), watch.Options{}, target)
	w.says("rolling")
	check(s.Client.AppsV1().Deployments(s.Namespace).Delete(t.Context(), "web", metav1.DeleteOptions{}))
	wantError(t, <-w.result, "is missing")
	s.release()
	wantError(t, <-s.await(s.watcher(), watch.Options{}, target).result, "is missing")
}

func TestAwaitJobs(t *testing.T) {
	s := newScene(t)
	watcher := s.watcher()
	good, bad := s.await(watcher, watch.Options{}, s.job("good")), s.await(watcher, watch.Options{}, s.job("bad"))
	good.says("running")
	check(s.EndJob("good", 0))
	// As its TTL would.
	check(s.Client.BatchV1().Jobs(s.Namespace).Delete(t.Context(), "good", metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
	good.passes()
	check(s.EndJob("bad", 7))
	wantError(t, <-bad.result, "failed", "backoff limit")
	row := s.row(rollout.Target{APIVersion: "batch/v1", Kind: "Job", Namespace: s.Namespace, Name: "bad"})
	wantText(t, row.Summary(), "failed: bad-", "exited with code 7")
}

func TestAHookPodMustSucceed(t *testing.T) {
	s := newScene(t)
	for code, name := range []string{"good", "bad"} {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: template(name).Spec}
		pod.Spec.RestartPolicy = corev1.RestartPolicyNever
		pod = must(s.Client.CoreV1().Pods(s.Namespace).Create(t.Context(), pod, metav1.CreateOptions{}))
		check(s.Set(t.Context(), pod, rollouttest.Healthy))
		target := s.target("v1", "Pod", pod)
		s.await(s.watcher(), watch.Options{}, target).passes()
		w := s.await(s.watcher(), watch.Options{RunToCompletion: true}, target)
		w.says("running")
		check(s.Set(t.Context(), pod, rollouttest.Exited(int32(code))))
		if code == 0 {
			w.passes()
		} else {
			wantError(t, <-w.result, "exited with code 1")
		}
	}
}

func TestAUserWithFewPermissions(t *testing.T) {
	reading := []string{"get", "list", "watch"}
	for name, c := range map[string]struct {
		verbs, resources []string
		state            watch.State
		note             string
	}{
		"one namespace": {reading, []string{"*"}, watch.Stuck, ""},
		"no watches":    {reading[:2], []string{"*"}, watch.Stuck, ""},
		"no events":     {reading, []string{"deployments", "replicasets", "pods"}, watch.Stuck, ""},
		"no pods":       {reading, []string{"deployments", "replicasets"}, watch.Rolling, "may not list pods"},
		"no lists":      {reading[:1], []string{"deployments"}, watch.Rolling, "may not list replicasets"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.release()
			target := s.apply(image("shop/web:2"))
			pod := must(s.Stall("web", unpullable))[0]
			watcher := s.watcherWith(s.user(c.verbs, c.resources...))
			row := must(watcher.Snapshot(t.Context(), []rollout.Target{target}, patience))[0]
			if row.State != c.state || row.Ready != 2 || row.UpToDate != 1 {
				t.Errorf("got %+v", row)
			}
			wantText(t, row.Note, c.note)
			w := s.await(watcher, watch.Options{}, target)
			w.says(string(c.state))
			check(s.Set(t.Context(), pod, rollouttest.Healthy))
			must(s.Roll("web"))
			w.passes()
		})
	}
}

func TestAUserWithNoPermissionsIsToldAtOnce(t *testing.T) {
	s := newScene(t)
	watcher := s.watcherWith(s.cluster.User(t, "stranger").Config)
	wantError(t, <-s.await(watcher, watch.Options{}, s.apply()).result, "may not read", "forbidden")
}
