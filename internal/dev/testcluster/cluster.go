// Package testcluster gives tests a real API server, started by the sandbox's own code.
// With -short it installs and starts nothing, and skips each test that asks for a cluster.
package testcluster

import (
	"context"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/alchemy/alchemy/internal/cluster/sandbox"
)

// Context is the name of the one context in each kubeconfig that this package writes.
const Context = "test"

// Cluster is one user's access to a test cluster.
type Cluster struct {
	Kubeconfig string
	Config     *rest.Config
	Client     kubernetes.Interface
	Dynamic    dynamic.Interface
	// Controllers says whether kube-controller-manager runs.
	Controllers bool

	t      testing.TB
	server *sandbox.Throwaway
}

// Options configure a cluster from Start.
type Options struct{ NoControllers bool }

var programs = sync.OnceValues(func() (sandbox.Programs, error) {
	return sandbox.FindPrograms(context.Background(), nil)
})

// sharedCluster is started on first use, and stopped by Main.
type sharedCluster struct {
	options Options
	once    sync.Once
	server  *sandbox.Throwaway
	err     error
}

var (
	shared sharedCluster
	bare   = sharedCluster{options: Options{NoControllers: true}}
)

func (s *sharedCluster) start() error {
	s.once.Do(func() { s.server, s.err = start(s.options) })
	return s.err
}

func (s *sharedCluster) connect(t testing.TB) *Cluster {
	t.Helper()
	SkipIfShort(t)
	check(t, s.start())
	return connect(t, s.server, s.server.Config)
}

func (s *sharedCluster) close() {
	if s.server != nil {
		s.server.Close()
	}
}

// Main runs a package's tests, away from the user's kubeconfig, and then stops the shared clusters.
// It sets KUBEBUILDER_ASSETS, so that a test that moves HOME or the cache does not install the servers again.
func Main(m *testing.M) int {
	flag.Parse()
	if !testing.Short() {
		// A failure is reported by the tests that ask for a cluster.
		if found, err := programs(); err == nil {
			os.Setenv("KUBEBUILDER_ASSETS", filepath.Dir(found.APIServer))
		}
	}
	os.Setenv("KUBECONFIG", os.DevNull)
	os.Unsetenv("KUBERNETES_SERVICE_HOST")
	defer shared.close()
	defer bare.close()
	return m.Run()
}

// SkipIfShort skips the test under -short. Call it in a test that starts a server without this package.
func SkipIfShort(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("skipped with -short: it needs an API server")
	}
}

// Shared returns the cluster that a test binary's tests share, and starts it on first use.
func Shared(t testing.TB) *Cluster {
	t.Helper()
	return shared.connect(t)
}

// Bare is like Shared, with no controllers: nothing changes but what a test changes.
// A Job never ends by itself, and a deleted Namespace stays terminating.
func Bare(t testing.TB) *Cluster {
	t.Helper()
	return bare.connect(t)
}

// BareKubeconfig returns the Bare cluster's kubeconfig, for an Example, which has no testing.TB.
func BareKubeconfig() (string, error) {
	if err := bare.start(); err != nil {
		return "", err
	}
	return bare.server.Kubeconfig, nil
}

// Start starts a cluster for this test alone, and stops it when the test ends.
func Start(t testing.TB, o Options) *Cluster {
	t.Helper()
	SkipIfShort(t)
	server, err := start(o)
	check(t, err)
	t.Cleanup(func() { check(t, server.Close()) })
	return connect(t, server, server.Config)
}

func start(o Options) (*sandbox.Throwaway, error) {
	found, err := programs()
	if err != nil {
		return nil, err
	}
	if o.NoControllers {
		found.Controllers = ""
	}
	return sandbox.StartThrowaway(context.Background(), found)
}

func connect(t testing.TB, server *sandbox.Throwaway, config *rest.Config) *Cluster {
	t.Helper()
	config = rest.CopyConfig(config)
	client, clientErr := kubernetes.NewForConfig(config)
	dynamicClient, dynamicErr := dynamic.NewForConfig(config)
	check(t, errors.Join(clientErr, dynamicErr))
	return &Cluster{
		Kubeconfig: writeKubeconfig(t, server, config), Config: config, Client: client, Dynamic: dynamicClient,
		Controllers: server.Controllers, t: t, server: server,
	}
}

// writeKubeconfig puts the file in the cluster's folder, so that it lasts as long as the cluster.
func writeKubeconfig(t testing.TB, server *sandbox.Throwaway, config *rest.Config) string {
	t.Helper()
	dir, err := os.MkdirTemp(filepath.Dir(server.Kubeconfig), "user-")
	check(t, err)
	path := filepath.Join(dir, "kubeconfig")
	check(t, clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: Context,
		Contexts:       map[string]*clientcmdapi.Context{Context: {Cluster: Context, AuthInfo: Context}},
		Clusters:       map[string]*clientcmdapi.Cluster{Context: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{Context: {Token: config.BearerToken, Impersonate: config.Impersonate.UserName}},
	}, path))
	return path
}

// Stop stops the API server, and keeps its data. It is for a cluster from Start.
func (c *Cluster) Stop() {
	c.t.Helper()
	check(c.t, c.server.StopAPIServer())
}

// Restart brings the API server back at the same address.
func (c *Cluster) Restart() {
	c.t.Helper()
	check(c.t, c.server.RestartAPIServer(context.Background()))
}

// Namespace creates a namespace with a unique name, as the administrator. The states in it are deleted when the test ends.
func (c *Cluster) Namespace(t testing.TB) string {
	t.Helper()
	admin, err := kubernetes.NewForConfig(c.server.Config)
	check(t, err)
	namespace, err := admin.CoreV1().Namespaces().Create(context.Background(),
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}, metav1.CreateOptions{})
	check(t, err)
	// Runs list the states of all namespaces, so each one that is left would slow every later test. The server may be gone by then.
	t.Cleanup(func() {
		_ = admin.CoreV1().Secrets(namespace.Name).DeleteCollection(context.Background(), metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: "alchemy/state"})
	})
	return namespace.Name
}

// User returns the same cluster as a user who has no permissions until a binding names the User name.
func (c *Cluster) User(t testing.TB, name string) *Cluster {
	t.Helper()
	config := rest.CopyConfig(c.Config)
	config.Impersonate.UserName = name
	return connect(t, c.server, config)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("test cluster: %v", err)
	}
}
