package sandbox

import (
	"context"
	"crypto/tls"
	"errors"
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/alchemy/alchemy/internal/cluster"
)

// installed is found before any test moves the cache. It is empty with -short.
var installed Programs

// TestMain doubles as the other process of the tests that need one.
func TestMain(m *testing.M) {
	flag.Parse()
	if testing.Short() {
		os.Exit(m.Run())
	}
	var err error
	if installed, err = FindPrograms(context.Background(), nil); err == nil {
		switch os.Getenv("SANDBOX_TEST_ROLE") {
		case "up":
			_, err = Up(context.Background(), DefaultName, func(line string) { fmt.Println(line) })
		case "abandon":
			var box *Throwaway
			if box, err = StartThrowaway(context.Background(), installed); err == nil {
				fmt.Print(box.plane.dir)
			}
		default:
			os.Exit(m.Run())
		}
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func inAnotherProcess(role string) (string, error) {
	command := exec.Command(os.Args[0])
	command.Env = append(os.Environ(), "SANDBOX_TEST_ROLE="+role)
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return string(output), nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	if wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, 2*time.Minute, true,
		func(context.Context) (bool, error) { return holds(), nil }) != nil {
		t.Fatal("never happened: " + what)
	}
}

func emptyCache(t *testing.T) {
	home := filepath.Join(t.TempDir(), "Zoë's home")
	for _, name := range []string{"HOME", "XDG_CACHE_HOME", "LocalAppData"} {
		t.Setenv(name, home)
	}
}

func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("skipped with -short: it needs etcd and an API server")
	}
}

// withoutControllers gives the test an empty cache, and only etcd and the API server to run.
func withoutControllers(t *testing.T) {
	skipIfShort(t)
	assets := t.TempDir()
	for _, program := range []string{installed.Etcd, installed.APIServer} {
		must(t, os.Symlink(program, filepath.Join(assets, filepath.Base(program))))
	}
	t.Setenv("KUBEBUILDER_ASSETS", assets)
	emptyCache(t)
	t.Cleanup(func() { must(t, Down(DefaultName)) })
}

func connect(t *testing.T, start bool) (*rest.Config, kubernetes.Interface) {
	t.Helper()
	access, err := Adapter(DefaultName, start, nil).Connect(t.Context())
	must(t, err)
	return access.Config, kubernetes.NewForConfigOrDie(access.Config)
}

func identity(t *testing.T, client kubernetes.Interface) string {
	t.Helper()
	namespace, err := client.CoreV1().Namespaces().Get(t.Context(), "kube-system", metav1.GetOptions{})
	must(t, err)
	return string(namespace.UID)
}

func wantConnectError(t *testing.T, want error) {
	t.Helper()
	if _, err := Adapter(DefaultName, false, nil).Connect(t.Context()); !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

func TestLifeOfASandbox(t *testing.T) {
	withoutControllers(t)
	t.Setenv("ETCD_DATA_DIR", "meant for the user's own etcd")
	wantConnectError(t, cluster.ErrGone)

	var racers errgroup.Group
	outputs := make([]string, 3)
	for i := range outputs {
		racers.Go(func() (err error) { outputs[i], err = inAnotherProcess("up"); return err })
	}
	must(t, racers.Wait())
	if starts := strings.Count(strings.Join(outputs, ""), "starting"); starts != 1 {
		t.Errorf("three commands at once started it %d times", starts)
	}
	config, client := connect(t, false)
	before := identity(t, client)

	box, err := Find(DefaultName)
	must(t, err)
	p := &plane{dir: filepath.Dir(box.Kubeconfig)}
	must(t, p.load())
	checkClosedToOthers(t, p, config)

	// A reboot: the servers are gone, one's pid is now this test's, and its port is taken.
	must(t, p.stop())
	must(t, os.WriteFile(p.process(etcdName).pidPath(), []byte(strconv.Itoa(os.Getpid())), 0o600))
	squatter, err := net.Listen("tcp", loopbackAddress(p.record.EtcdPort))
	must(t, err)
	defer squatter.Close()
	wantConnectError(t, cluster.ErrUnreachable)
	connect(t, true)
	if after := identity(t, client); after != before {
		t.Errorf("after a restart it is cluster %s, not %s", after, before)
	}

	must(t, Down(DefaultName))
	wantConnectError(t, cluster.ErrGone)
	if _, err := client.Discovery().ServerVersion(); err == nil {
		t.Error("it answers after it was taken down")
	}
	if left, _ := os.ReadDir(filepath.Dir(p.dir)); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func checkClosedToOthers(t *testing.T, p *plane, admin *rest.Config) {
	t.Helper()
	stranger := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	defer stranger.CloseIdleConnections()
	for _, url := range []string{admin.Host + "/version", loopbackURL(p.record.EtcdPort) + "/version", loopbackURL(p.record.PeerPort) + "/version"} {
		if answers(t.Context(), stranger, url) {
			t.Errorf("%s answers without credentials", url)
		}
	}
	info, err := os.Stat(p.dir)
	must(t, err)
	if runtime.GOOS != "windows" && info.Mode().Perm() != 0o700 {
		t.Errorf("the folder's mode is %v", info.Mode())
	}
}

func TestAServerThatFailsIsQuoted(t *testing.T) {
	skipIfShort(t)
	// etcd refuses the API server's flags.
	_, err := StartThrowaway(t.Context(), Programs{Etcd: installed.Etcd, APIServer: installed.Etcd})
	if err == nil || !strings.Contains(err.Error(), "kube-apiserver stopped") || !strings.Contains(err.Error(), ".log ends:\n") {
		t.Errorf("got %v", err)
	}
}

func TestNamesStayInsideTheCache(t *testing.T) {
	emptyCache(t)
	for _, name := range []string{"", ".", "..", "../other", "a/b", strings.Repeat("a", 64)} {
		if err := Down(name); err == nil || !strings.Contains(err.Error(), "cannot name a sandbox") {
			t.Errorf("%q: got %v", name, err)
		}
	}
}

func TestWaitingForTheLockCanBeInterrupted(t *testing.T) {
	// Not t.TempDir, whose clean-up fails if the abandoned wait opens the file meanwhile.
	dir, err := os.MkdirTemp("", "alchemy-lock-")
	must(t, err)
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "lock")
	unlock, err := lock(t.Context(), path)
	must(t, err)
	defer unlock()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := lock(ctx, path); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
