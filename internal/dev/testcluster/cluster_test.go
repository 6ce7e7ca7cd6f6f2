package testcluster_test

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/alchemy/alchemy/internal/dev/testcluster"
)

func TestMain(m *testing.M) { os.Exit(testcluster.Main(m)) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func clientFor(t *testing.T, kubeconfig string) kubernetes.Interface {
	t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	must(t, err)
	return kubernetes.NewForConfigOrDie(config)
}

func configMap(name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

func TestUserHasNoRightsEvenThroughAProxy(t *testing.T) {
	user := testcluster.Shared(t).User(t, "ada")
	namespace := user.Namespace(t)
	for _, client := range []kubernetes.Interface{user.Client, clientFor(t, user.Kubeconfig), clientFor(t, user.Proxy(t).Kubeconfig)} {
		_, err := client.CoreV1().Secrets(namespace).List(t.Context(), metav1.ListOptions{})
		if !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), `"ada"`) {
			t.Errorf("got %v, want ada forbidden", err)
		}
	}
}

func TestProxyTellsWritesFromDryRuns(t *testing.T) {
	c := testcluster.Shared(t)
	namespace, proxy := c.Namespace(t), c.Proxy(t)
	typed := clientFor(t, proxy.Kubeconfig).CoreV1().ConfigMaps(namespace)
	untyped := dynamic.NewForConfigOrDie(proxy.Config).Resource(corev1.SchemeGroupVersion.WithResource("configmaps")).Namespace(namespace)
	dry := []string{metav1.DryRunAll}

	_, err := typed.Create(t.Context(), configMap("a"), metav1.CreateOptions{DryRun: dry})
	must(t, err)
	_, err = typed.Create(t.Context(), configMap("a"), metav1.CreateOptions{})
	must(t, err)
	must(t, typed.Delete(t.Context(), "a", metav1.DeleteOptions{DryRun: dry}))
	must(t, untyped.Delete(t.Context(), "a", metav1.DeleteOptions{DryRun: dry}))
	must(t, typed.Delete(t.Context(), "a", metav1.DeleteOptions{}))

	var writes []bool
	for _, request := range proxy.Requests() {
		writes = append(writes, request.IsWrite())
	}
	if want := []bool{false, true, false, false, true}; !slices.Equal(writes, want) {
		t.Errorf("writes are %v, want %v", writes, want)
	}
	if status := proxy.Requests()[1].Status; status != http.StatusCreated {
		t.Errorf("the create's status is %d", status)
	}
}

func TestProxyFaults(t *testing.T) {
	c := testcluster.Shared(t)
	namespace, proxy := c.Namespace(t), c.Proxy(t)
	client := clientFor(t, proxy.Kubeconfig).CoreV1().ConfigMaps(namespace)
	for name, fault := range map[string]testcluster.Fault{
		"refused":       {Status: 503, Message: "no luck"},
		"refused-after": {Status: 503, Message: "no luck", After: true},
		"reset":         {Reset: true},
		"reset-after":   {Reset: true, After: true},
	} {
		proxy.Intercept(func(testcluster.Request) testcluster.Fault { return fault })
		_, err := client.Create(t.Context(), configMap(name), metav1.CreateOptions{})
		if err == nil || apierrors.IsServiceUnavailable(err) == fault.Reset || !strings.Contains(err.Error(), fault.Message) {
			t.Errorf("%s: got %v", name, err)
		}
		proxy.Intercept(nil)
		if _, err := client.Get(t.Context(), name, metav1.GetOptions{}); (err == nil) != fault.After {
			t.Errorf("%s: reading it back gives %v", name, err)
		}
	}
}

func TestProxyStreamsWatches(t *testing.T) {
	c := testcluster.Shared(t)
	namespace := c.Namespace(t)
	watch, err := clientFor(t, c.Proxy(t).Kubeconfig).CoreV1().ConfigMaps(namespace).
		Watch(t.Context(), metav1.ListOptions{FieldSelector: "metadata.name=a", ResourceVersion: "0"})
	must(t, err)
	defer watch.Stop()
	_, err = c.Client.CoreV1().ConfigMaps(namespace).Create(t.Context(), configMap("a"), metav1.CreateOptions{})
	must(t, err)
	if event := <-watch.ResultChan(); event.Type != "ADDED" {
		t.Errorf("got %v", event)
	}
}

func TestRestartKeepsAddressAndData(t *testing.T) {
	c := testcluster.Start(t, testcluster.Options{NoControllers: true})
	namespace := c.Namespace(t)
	c.Stop()
	if _, err := c.Client.CoreV1().Namespaces().Get(t.Context(), namespace, metav1.GetOptions{}); err == nil {
		t.Fatal("a stopped server answered")
	}
	c.Restart()
	_, err := c.Client.CoreV1().Namespaces().Get(t.Context(), namespace, metav1.GetOptions{})
	must(t, err)
}
