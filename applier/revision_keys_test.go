package applier_test

import (
	"context"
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

// noRevisionShows fails if the text can be read from a revision with no key.
func (w *world) noRevisionShows(text string) {
	w.Helper()
	for _, blob := range w.blobs() {
		w.equal(text+" in "+blob.Name, strings.Contains(w.unzip(base64.StdEncoding.EncodeToString(blob.Data["pack"])), text), false)
	}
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
	w.noRevisionShows("hunter")
	w.noRevisionShows(`"charts"`)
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

func passwordIn(id, namespace, version string) string {
	return manifest(id, secret(id+", namespace: "+namespace, "stringData: {pw: hunter-"+version+"}"))
}

func (w *world) passwordIs(id, namespace, version string) {
	w.Helper()
	w.equal("the password of "+id, w.live(secret(id+", namespace: "+namespace), ".data.pw"), base64.StdEncoding.EncodeToString([]byte("hunter-"+version)))
}

func (w *world) takeRecords(o applier.MoveOptions) {
	w.Helper()
	_, err := w.applier().Move(w.Context(), w.stack().Stack, o)
	w.must(err)
}

func TestMovedRevisionsHaveKeysOfTheirOwn(t *testing.T) {
	w := newWorld(t)
	other, split, merged := w.cluster.Namespace(t), w.neighbour("split"), w.neighbour("merged")
	for _, version := range of("one", "two") {
		w.apply(passwordIn("a", other, version), passwordIn("b", other, version))
	}
	split.takeRecords(applier.MoveOptions{Stack: "shop", IDs: of("b")})
	merged.apply(anchor)
	merged.takeRecords(applier.MoveOptions{Stack: "shop"})
	w.equal("keys", len(w.revisionKeys(other)), 2)
	w.noRevisionShows("hunter")

	merged.options.Only = of("a")
	merged.rollback(1)
	merged.passwordIs("a", other, "one")
	merged.destroy()
	split.noDrift()
	split.apply(passwordIn("b", other, "three"))
	split.rollback(1)
	split.passwordIs("b", other, "two")
	split.destroy()
	w.equal("keys after the destroys", len(w.revisionKeys(other)), 0)
}

func TestRevisionsThatLeaveTheirSecretsNamespaceAreEncrypted(t *testing.T) {
	w := newWorld(t)
	moved := worldIn(t, w.cluster, w.name, w.cluster.Namespace(t))
	w.apply(passwordIn("a", w.ns, "one"))
	w.apply(passwordIn("a", w.ns, "two"))
	moved.takeRecords(applier.MoveOptions{StateNamespace: w.ns})
	moved.equal("revisions", len(moved.blobs()), 2)
	moved.noRevisionShows("hunter")
	moved.rollback(1)
	moved.passwordIs("a", w.ns, "one")

	w.takeRecords(applier.MoveOptions{StateNamespace: moved.ns})
	w.equal("keys once the state is back", len(w.revisionKeys(w.ns)), 0)
	w.rollback(2)
	w.passwordIs("a", w.ns, "two")
}

func TestARestoredCopyUsesTheCopiesOfTheKeys(t *testing.T) {
	t.Parallel()
	clusters := twoClusters(t)
	original, clone := clusters[0], clusters[1]
	other := original.cluster.Namespace(t)
	clone.create("admin", namespace(other))
	original.apply(passwordIn("a", other, "one"))
	original.apply(passwordIn("a", other, "two"))
	clone.restoreBackup(original.backup("NS", other), false, "NS", other)
	original.proxy.Reset()
	clone.rollback(1)
	clone.passwordIs("a", other, "one")
	clone.destroy()
	clone.equal("the copy's keys", len(clone.revisionKeys(other)), 0)
	original.equal("requests to the original", len(original.proxy.Requests()), 0)
}

func TestAKeyDoesNotWaitForTheEndOfTheRun(t *testing.T) {
	w := newWorld(t)
	other := w.cluster.Namespace(t)
	w.chart(secret("s, namespace: "+other), job(hook("migrate", "post-install", ""), "migrate"))
	ctx, interrupt := context.WithCancel(t.Context())
	ended := w.meanwhile(ctx, theChart)
	w.eventually("the key exists while the hook runs", func() bool { return len(w.revisionKeys(other)) == 1 })
	interrupt()
	w.equal("the run failed", ended() != nil, true)
}

func TestADestroyThatLeavesARevisionFails(t *testing.T) {
	w := newWorld(t)
	w.apply(passwordIn("a", w.ns, "one"))
	w.failOn("DELETE secrets/"+w.blobs()[0].Name, http.StatusForbidden)
	w.refused(w.tryDestroy(), "revisions were not removed")
	w.failOn("", 0)
	w.destroy()
	w.equal("what is left", len(w.backup("NS")), 0)
}
