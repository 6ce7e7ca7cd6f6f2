package rollout_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/alchemy/alchemy/internal/rollout"
	"github.com/alchemy/alchemy/internal/rollout/logs"
	"github.com/alchemy/alchemy/internal/rollout/rollouttest"
)

func (s scene) logs(target rollout.Target, o logs.Options) (string, error) {
	var texts []string
	o.Line = func(line logs.Line) { texts = append(texts, line.Text) }
	err := logs.Read(s.t.Context(), s.cluster.Config, clientFor(s.cluster.Config), []rollout.Target{target}, o)
	return strings.Join(texts, ","), err
}

func TestLogsAreMergedInTheOrderOfTime(t *testing.T) {
	s := newScene(t)
	target, kubelet := s.apply(), s.kubelet()
	_, err := s.logs(target, logs.Options{})
	wantError(t, err, "no container has started")

	pods := must(s.Roll("web"))
	long := strings.Repeat("x", 200_000)
	for i, text := range []string{"a", long, "", "d e"} {
		check(kubelet.Log(t.Context(), pods[i%2].Name, false, text))
	}
	s.apply(func(d *appsv1.Deployment) { d.Name = "lookalike" })
	check(kubelet.Log(t.Context(), must(s.Roll("lookalike"))[0].Name, false, "another workload's"))
	if got := must(s.logs(target, logs.Options{})); got != "a,"+long+",,d e" {
		t.Errorf("got %.100q", got)
	}
	if got := must(s.logs(target, logs.Options{Tail: new(int64(1))})); got != ",d e" {
		t.Errorf("the tails are %.100q", got)
	}

	_, err = s.logs(target, logs.Options{Previous: true})
	wantError(t, err, "no previous log")
	check(s.Set(t.Context(), pods[0], rollouttest.Crashing(1)))
	check(kubelet.Log(t.Context(), pods[0].Name, true, "last words"))
	if got := must(s.logs(target, logs.Options{Previous: true})); got != "last words" {
		t.Errorf("the previous log is %.100q", got)
	}
}

func TestFollowTakesInNewPodsAndRepeatsNothing(t *testing.T) {
	s := newScene(t)
	target, kubelet := s.apply(replicas(1)), s.kubelet()
	first := must(s.Roll("web"))[0].Name
	check(kubelet.Log(t.Context(), first, false, "a"))

	var mu sync.Mutex
	got := ""
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error, 1)
	go func() {
		result <- logs.Read(ctx, s.cluster.Config, clientFor(s.cluster.Config), []rollout.Target{target}, logs.Options{Follow: true, Warn: func(string) {}, Line: func(line logs.Line) {
			mu.Lock()
			defer mu.Unlock()
			got += line.Text
		}})
	}()
	logged := func(pod, text string) {
		check(kubelet.Log(t.Context(), pod, false, text))
		s.eventually("the line "+text, func() bool {
			mu.Lock()
			defer mu.Unlock()
			return strings.HasSuffix(got, text)
		})
	}
	logged(first, "b")
	logged(first, "c")
	kubelet.Hangup()
	logged(first, "d")
	s.apply(replicas(2))
	for _, pod := range must(s.Roll("web")) {
		if pod.Name != first {
			logged(pod.Name, "e")
		}
	}
	cancel()
	if err := <-result; !errors.Is(err, context.Canceled) || got != "abcde" {
		t.Errorf("got %q and %v", got, err)
	}
}

func TestFollowEndsWithAJob(t *testing.T) {
	s := newScene(t)
	target := s.job("migrate")
	result := make(chan error, 1)
	go func() {
		_, err := s.logs(target, logs.Options{Follow: true, Warn: func(string) {}})
		result <- err
	}()
	check(s.EndJob("migrate", 0))
	if err := <-result; err != nil {
		t.Error(err)
	}
}

func TestLogsSayWhichPermissionIsMissing(t *testing.T) {
	s := newScene(t)
	target := s.release()
	user := s.user([]string{"get", "list", "watch"}, "deployments", "replicasets")
	wantError(t, logs.Read(t.Context(), user, clientFor(user), []rollout.Target{target}, logs.Options{}), "list of pods", "may not read")
}
