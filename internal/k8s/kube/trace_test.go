package kube

import (
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	registration "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/alchemy/alchemy/internal/dev/testcluster"
)

func TestMain(m *testing.M) { os.Exit(testcluster.Main(m)) }

// transcript collects what a client says.
type transcript struct {
	mu   sync.Mutex
	text string
}

func (s *transcript) add(line string) { s.mu.Lock(); defer s.mu.Unlock(); s.text += line + "\n" }
func (s *transcript) String() string  { s.mu.Lock(); defer s.mu.Unlock(); return s.text }

func connect(t *testing.T, config *rest.Config, o Options) *Client {
	t.Helper()
	o.Parallel, o.RetryTimeout, o.Warn = 4, time.Minute, func(string) {}
	client, err := New(config, o)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func TestRequestsAreNamedByTheirObject(t *testing.T) {
	for address, want := range map[string]string{
		"/version":                "GET /version",
		"/apis":                   "GET /apis",
		"/apis/apps/v1":           "GET /apis/apps/v1",
		"/api/v1/namespaces/shop": "GET namespaces shop",
		"/api/v1/namespaces/shop/pods?watch=true":                "GET pods in shop (stream)",
		"/api/v1/namespaces/shop/pods/api/log":                   "GET pods shop/api/log (stream)",
		"/k8s/clusters/c1/apis/apps/v1/deployments":              "GET deployments.apps",
		"/apis/apps/v1/namespaces/a/deployments/web?dryRun=true": "GET deployments.apps a/web (dry run)",
	} {
		if got := callOf(httptest.NewRequest(http.MethodGet, address, nil)).String(); got != want {
			t.Errorf("%s is %q, want %q", address, got, want)
		}
	}
}

func TestASlowWebhookIsNamed(t *testing.T) {
	cluster := testcluster.Shared(t)
	namespace := cluster.Namespace(t)
	var said transcript
	var called, stall atomic.Bool
	hook := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			t.Error(err)
			return
		}
		called.Store(true)
		for stall.Load() && !strings.Contains(said.String(), "slow") && r.Context().Err() == nil {
			time.Sleep(10 * time.Millisecond)
		}
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
		_ = json.NewEncoder(w).Encode(review)
	}))
	defer hook.Close()
	on := func(resource string) registration.ValidatingWebhook {
		return registration.ValidatingWebhook{
			Name: resource + ".example.test", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(registration.SideEffectClassNone),
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"kubernetes.io/metadata.name": namespace}},
			ClientConfig: registration.WebhookClientConfig{
				URL: &hook.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: hook.Certificate().Raw}),
			},
			Rules: []registration.RuleWithOperations{{
				Operations: []registration.OperationType{registration.Create},
				Rule:       registration.Rule{APIGroups: []string{""}, APIVersions: []string{"*"}, Resources: []string{resource}},
			}},
		}
	}
	if _, err := cluster.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Create(t.Context(), &registration.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "policy"}, Webhooks: []registration.ValidatingWebhook{on("secrets"), on("pods")},
	}, metav1.CreateOptions{}); err != nil {
		t.Fatal(err)
	}
	try := func(config *rest.Config) error {
		_, err := connect(t, config, Options{Retrying: func(string) {}}).TryApply(t.Context(), Secrets.In(namespace).Named("db"),
			map[string]any{"apiVersion": "v1", "kind": "Secret", "metadata": map[string]any{"name": "db"}, "stringData": map[string]any{"password": "hunter2"}})
		return err
	}
	if err := Poll(t.Context(), time.Minute, func() (bool, error) { err := try(cluster.Config); return called.Load(), err }); err != nil {
		t.Fatal(err)
	}

	stall.Store(true)
	if err := try(traced(cluster.Config, Options{Report: said.add, Trace: said.add}, 50*time.Millisecond)); err != nil {
		t.Fatal(err)
	}
	request := `PATCH secrets ` + namespace + `/db \(dry run\)`
	want := `^slow: ` + request + ` has taken over 50ms; webhooks with a rule for it: secrets.example.test \(ValidatingWebhookConfiguration policy\)\n` +
		request + `: 201 in [\d.]+m?s\n$`
	if !regexp.MustCompile(want).MatchString(said.String()) {
		t.Errorf("it said:\n%s", &said)
	}
}

func TestAReasonToRetryIsGivenOnceAndThenCounted(t *testing.T) {
	proxy := testcluster.Shared(t).Proxy(t)
	var attempts atomic.Int32
	proxy.Intercept(func(testcluster.Request) (fault testcluster.Fault) {
		if attempts.Add(1) <= 3 {
			fault = testcluster.Fault{Status: http.StatusServiceUnavailable, Message: "etcd is away"}
		}
		return fault
	})
	var said transcript
	if _, err := connect(t, proxy.Config, Options{Retrying: said.add, Report: said.add}).Version(t.Context()); err != nil {
		t.Fatal(err)
	}
	if want := "etcd is away\nretried 1 request, 3 times in all\n"; said.String() != want {
		t.Errorf("it said:\n%s", &said)
	}
}

func TestACommandThatOnlyReadsFailsAtOnceOnA403(t *testing.T) {
	proxy := testcluster.Shared(t).User(t, "nobody").Proxy(t)
	_, err := connect(t, proxy.Config, Options{ReadOnly: true}).Get(t.Context(), Secrets.In("default").Named("db"), Whole)
	if !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), `cannot get resource "secrets"`) || len(proxy.Requests()) != 1 {
		t.Errorf("after %d requests: %v", len(proxy.Requests()), err)
	}
}
