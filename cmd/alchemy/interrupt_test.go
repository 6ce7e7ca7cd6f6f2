//go:build unix

package main

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/alchemy/alchemy/internal/dev/testcluster"
)

const threeSteps = `name: shop
namespace: $NS
state: {namespace: $NS}
resources:
  first: {kind: Manifest, manifest: {apiVersion: v1, kind: ConfigMap, metadata: {name: first}}}
  second: {kind: Manifest, manifest: {apiVersion: v1, kind: ConfigMap, metadata: {name: second}}, dependsOn: [first]}
  stalled: {kind: Manifest, manifest: {apiVersion: v1, kind: ConfigMap, metadata: {name: stalled}}}
`

// interruptedApply is an apply that has had one interrupt, while one write
// is held on its way to the server and another is being retried.
type interruptedApply struct {
	program          *exec.Cmd
	stderr           io.Reader
	stack, namespace string
	release          func()
}

func interruptApply(t *testing.T, cluster *testcluster.Cluster) interruptedApply {
	t.Helper()
	a := interruptedApply{stack: filepath.Join(t.TempDir(), "alchemy.yaml"), namespace: cluster.Namespace(t)}
	if err := os.WriteFile(a.stack, []byte(strings.ReplaceAll(threeSteps, "$NS", a.namespace)), 0o600); err != nil {
		t.Fatal(err)
	}
	proxy, released := cluster.Proxy(t), make(chan struct{})
	a.release = sync.OnceFunc(func() { close(released) })
	t.Cleanup(a.release)
	a.program = exec.CommandContext(t.Context(), "alchemy", "apply", "--yes", "-f", a.stack, "--kubeconfig", proxy.Kubeconfig)
	stderr, err := a.program.StderrPipe()
	if err != nil {
		t.Fatal(err)
	}
	started := make(chan *os.Process, 1)
	stalled := make(chan struct{})
	stall := sync.OnceFunc(func() { close(stalled) })
	proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
		if r.IsWrite() && strings.HasSuffix(r.Path, "/configmaps/stalled") {
			stall()
			return testcluster.Fault{Status: http.StatusServiceUnavailable}
		}
		if r.IsWrite() && strings.HasSuffix(r.Path, "/configmaps/first") {
			<-stalled
			_ = (<-started).Signal(os.Interrupt)
			<-released
		}
		return testcluster.Fault{}
	})
	if err := a.program.Start(); err != nil {
		t.Fatal(err)
	}
	started <- a.program.Process
	lines := bufio.NewReader(stderr)
	for printed := ""; !strings.Contains(printed, "Interrupt again"); {
		line, err := lines.ReadString('\n')
		if printed += line; err != nil {
			t.Fatalf("it did not wait for the request in flight:\n%s", printed)
		}
	}
	a.stderr = lines
	return a
}

// ending waits for the program to fail, and returns the rest of its standard error.
func (a interruptedApply) ending(t *testing.T) string {
	t.Helper()
	rest, _ := io.ReadAll(a.stderr)
	if err := a.program.Wait(); a.program.ProcessState.ExitCode() != exitFailure {
		t.Fatalf("it ended with %v:\n%s", err, rest)
	}
	return string(rest)
}

func TestTheFirstInterruptFinishesSavesAndUnlocks(t *testing.T) {
	cluster := testcluster.Shared(t)
	apply := interruptApply(t, cluster)
	apply.release()
	if ending := apply.ending(t); !strings.Contains(ending, "1 done, 0 failed, 2 skipped") || !strings.Contains(ending, "`alchemy apply` again") {
		t.Errorf("the ending is:\n%s", ending)
	}
	configMaps := cluster.Client.CoreV1().ConfigMaps(apply.namespace)
	if _, err := configMaps.Get(t.Context(), "first", metav1.GetOptions{}); err != nil {
		t.Errorf("the request in flight was lost: %v", err)
	}
	if _, err := configMaps.Get(t.Context(), "second", metav1.GetOptions{}); err == nil {
		t.Error("it went on after the interrupt")
	}
	alchemy(t, "apply", "--yes", "--lock-timeout=0", "-f", apply.stack, "--kubeconfig", cluster.Kubeconfig)
}

func TestTheSecondInterruptExits(t *testing.T) {
	apply := interruptApply(t, testcluster.Shared(t))
	if err := apply.program.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	if ending := apply.ending(t); ending != "" {
		t.Errorf("it went on:\n%s", ending)
	}
}

func TestAClosedPipeDoesNotStopARun(t *testing.T) {
	cluster := testcluster.Shared(t)
	stack, namespace := filepath.Join(t.TempDir(), "alchemy.yaml"), cluster.Namespace(t)
	if err := os.WriteFile(stack, []byte(strings.ReplaceAll(threeSteps, "$NS", namespace)), 0o600); err != nil {
		t.Fatal(err)
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	reader.Close()
	defer writer.Close()
	program := exec.CommandContext(t.Context(), "alchemy", "apply", "--yes", "-f", stack, "--kubeconfig", cluster.Kubeconfig)
	program.Stdout, program.Stderr = writer, writer
	if program.Run() == nil {
		t.Error("it succeeded, although its report was lost")
	}
	alchemy(t, "plan", "--exit-code", "-f", stack, "--kubeconfig", cluster.Kubeconfig)
}
