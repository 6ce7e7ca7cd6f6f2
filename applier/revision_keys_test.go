package applier_test

import (
	"encoding/base64"
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/internal/dev/testcluster"
)

func (w *world) revisionKeys(namespace string) []corev1.Secret {
	w.Helper()
	found, err := w.cluster.Client.CoreV1().Secrets(namespace).List(w.Context(), metav1.ListOptions{FieldSelector: "type=alchemy/revision-key"})
	w.must(err)
	return found.Items
}

func TestARevisionHidesTheSecretsOfOtherNamespaces(t *testing.T) {
	w := newWorld(t)
	other, third := w.cluster.Namespace(t), w.cluster.Namespace(t)
	stack := func(version string) []string {
		w.chart(secret("chart, namespace: "+other, "stringData: {given: '{{ .Values.pw }}', fixed: hunter-file-"+version+"}"),
			secret(hook("hook, namespace: "+third, "pre-delete", ""), "stringData: {given: '{{ .Values.pw }}'}"))
		return of(manifest("plain", secret("plain, namespace: "+other, "stringData: {pw: hunter-plain-"+version+"}")), manifest("c", configMap("c", "data: {v: "+version+"}")),
			"app: {kind: HelmChart, chart: ./chart, values: {pw: hunter-value-"+version+"}}")
	}
	w.apply(stack("one")...)
	w.apply(stack("two")...)
	for _, blob := range w.blobs() {
		text := w.unzip(base64.StdEncoding.EncodeToString(blob.Data["pack"]))
		w.equal("a value or a chart in the clear in "+blob.Name, strings.Contains(text, "hunter") || strings.Contains(text, `"charts"`), false)
	}
	w.equal("keys", []int{len(w.revisionKeys(w.ns)), len(w.revisionKeys(other)), len(w.revisionKeys(third))}, []int{0, 1, 1})
	w.noDrift()

	w.proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
		if strings.Contains(r.Path, "/"+third+"/secrets") {
			return testcluster.Fault{Status: http.StatusForbidden}
		}
		return testcluster.Fault{}
	})
	_, err := w.tryRollback(applier.RollbackOptions{})
	w.refused(err, "app cannot be rolled back", third, "--only")
	w.equal("writes", w.allWrites(), []string{})
	w.proxy.Intercept(func(testcluster.Request) testcluster.Fault { return testcluster.Fault{} })
	w.rollback(1)
	w.equal("the value", w.live(secret("chart, namespace: "+other), ".data.given"), base64.StdEncoding.EncodeToString([]byte("hunter-value-one")))

	// The next revision replaces a key that is gone.
	w.remove(secret(w.revisionKeys(other)[0].Name + ", namespace: " + other))
	w.apply(stack("three")...)
	w.apply(stack("four")...)
	w.rollback(0)
	w.equal("the value", w.live(secret("plain, namespace: "+other), ".data.pw"), base64.StdEncoding.EncodeToString([]byte("hunter-plain-three")))

	w.destroy()
	w.equal("keys after a destroy", len(w.revisionKeys(other))+len(w.revisionKeys(third)), 0)
}

func TestARevisionKeyExistsOnlyWhileItIsNeeded(t *testing.T) {
	w := newWorld(t)
	other := w.cluster.Namespace(t)
	w.secrets["PW"] = "from-the-environment"
	withValue := func(value string) string {
		return manifest("s", secret("s, namespace: "+other, "stringData: {pw: '"+value+"'}"))
	}
	w.must(w.applyKeeping(1, withValue("plain")))
	w.equal("keys for a plain value", len(w.revisionKeys(other)), 1)
	w.must(w.applyKeeping(1, withValue("${secret.PW}")))
	w.equal("keys for a reference", len(w.revisionKeys(other)), 0)
}
