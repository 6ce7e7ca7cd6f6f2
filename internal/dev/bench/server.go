package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/alchemy/alchemy/internal/cluster/sandbox"
)

const namespace = "bench"

// requestCounter counts the administrator's requests, and so leaves out those that the server makes to itself.
var requestCounter = regexp.MustCompile(`(?m)^authenticated_user_requests\{username="admin"\} (\S+)$`)

var cpuCounter = regexp.MustCompile(`(?m)^process_cpu_seconds_total (\S+)$`)

// server is an API server with no controllers. The tools reach it through the relay, and the checks directly.
type server struct {
	plane   *sandbox.Throwaway
	relay   *relay
	client  kubernetes.Interface
	dynamic dynamic.Interface
}

// kubeconfig leads through the relay.
func (b *bench) kubeconfig() string { return filepath.Join(b.dir, "kubeconfig") }

func (b *bench) startServer(ctx context.Context) (_ *server, err error) {
	programs, err := sandbox.FindPrograms(ctx, progress)
	if err != nil {
		return nil, err
	}
	programs.Controllers = ""
	s := &server{}
	if s.plane, err = sandbox.StartThrowaway(ctx, programs); err != nil {
		return nil, err
	}
	if s.relay, err = startRelay(strings.TrimPrefix(s.plane.Server, "https://")); err != nil {
		return nil, errors.Join(err, s.plane.Close())
	}
	if err := s.prepare(ctx, b.kubeconfig()); err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

func (s *server) prepare(ctx context.Context, kubeconfig string) error {
	config, err := clientcmd.LoadFromFile(s.plane.Kubeconfig)
	if err != nil {
		return err
	}
	for _, cluster := range config.Clusters {
		cluster.Server = s.relayedConfig().Host
	}
	if err := clientcmd.WriteToFile(*config, kubeconfig); err != nil {
		return err
	}
	if s.client, err = kubernetes.NewForConfig(s.plane.Config); err != nil {
		return err
	}
	if s.dynamic, err = dynamic.NewForConfig(s.plane.Config); err != nil {
		return err
	}
	version, err := s.client.Discovery().ServerVersion()
	if err != nil {
		return err
	}
	progress("kube-apiserver " + version.String())
	_, err = s.client.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, metav1.CreateOptions{})
	return err
}

func (s *server) close() error { return errors.Join(s.relay.Close(), s.plane.Close()) }

func (s *server) relayedConfig() *rest.Config {
	config := rest.CopyConfig(s.plane.Config)
	config.Host = "https://" + s.relay.Addr().String()
	return config
}

// counted adds to a run's cost the requests that the server says it got.
func (s *server) counted(ctx context.Context, run func() (sample, error)) (sample, error) {
	before, err := s.requestsSoFar(ctx)
	if err != nil {
		return sample{}, err
	}
	cost, err := run()
	if err != nil {
		return sample{}, err
	}
	after, err := s.requestsSoFar(ctx)
	cost.requests = after - before - 1 // The first reading was a request too.
	return cost, err
}

func (s *server) requestsSoFar(ctx context.Context) (int, error) {
	// The server counts a request after it has answered. The pause also lets it settle between runs.
	time.Sleep(200 * time.Millisecond)
	count, err := s.metric(ctx, requestCounter)
	return int(count), err
}

// awaitIdle waits out what the server does after its start and after new CRDs, which would slow the next run down.
func (s *server) awaitIdle(ctx context.Context) error {
	const pause, idleShare = time.Second, 0.2
	for before := -1.0; ; time.Sleep(pause) {
		now, err := s.metric(ctx, cpuCounter)
		if err != nil || now-before < idleShare*pause.Seconds() {
			return err
		}
		before = now
	}
}

func (s *server) metric(ctx context.Context, line *regexp.Regexp) (float64, error) {
	metrics, err := s.client.Discovery().RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)
	if err != nil {
		return 0, err
	}
	match := line.FindSubmatch(metrics)
	if match == nil {
		return 0, fmt.Errorf("the server's metrics have no line like %s", line)
	}
	return strconv.ParseFloat(string(match[1]), 64)
}
