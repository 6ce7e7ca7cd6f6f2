package applier_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/internal/dev/testcluster"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/internal/state/inventory"
)

var (
	stateSecret = secret("alchemy.shop.default")
	stateLease  = doc("coordination.k8s.io/v1", "Lease", "alchemy.shop.default")
)

func TestIntentFirst(t *testing.T) {
	w := newWorld(t)
	var seen []string
	w.proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
		if r.IsWrite() && strings.HasSuffix(r.Path, "configmaps/anchor") {
			record := w.state().Resources["anchor"]
			seen = append(seen, fmt.Sprintf("%s %s reapply=%s", r.Method, record.Objects[0].Phase, record.Reapply))
		}
		return testcluster.Fault{}
	})
	w.apply(anchor)
	w.destroy()
	w.equal("the record at each write", seen, of("PATCH  reapply=unfinished", "DELETE leaving reapply=incomplete"))
	w.absent(stateSecret, stateLease)
}

// This one waits for the dead run's Lease to expire.
func TestAnApplyOf300KilledHalfWay(t *testing.T) {
	w := newWorld(t)
	w.cut(150, true, func() error { _, err := w.try(configMaps(0, 300)...); return err })
	w.contains(summary(w.plan(configMaps(0, 300)...)), "\ncreate c", "\nupdate c")
	w.apply(configMaps(75, 225)...)
	w.contains(w.said(), "waiting for the lock: it is held by")
	w.equal("objects", w.inventory(), names("configmaps/c", 75, 225))
}

func TestTwoAppliesAtOnce(t *testing.T) {
	w := newWorld(t)
	other := w.neighbour("shop")
	bothAsked, asked := make(chan struct{}), atomic.Int64{}
	w.options.Approve = func(*applier.Changes) error {
		if asked.Add(1) == 2 {
			close(bothAsked)
		}
		<-bothAsked
		return nil
	}
	other.options.Approve = w.options.Approve
	first, second := w.meanwhile(t.Context(), configMaps(0, 20)...), other.meanwhile(t.Context(), configMaps(10, 30)...)
	w.must(errors.Join(first(), second()))
	w.equal("the later run asks again", asked.Load(), 3)
	var recorded []string
	for _, id := range w.state().IDs() {
		recorded = append(recorded, "configmaps/"+id)
	}
	w.equal("resources", len(recorded), 20)
	w.equal("objects", w.inventory(), recorded)
}

func TestTheLockNamesItsHolder(t *testing.T) {
	w := newWorld(t)
	w.create("someone", doc("coordination.k8s.io/v1", "Lease", "alchemy.shop.default", "spec: {holderIdentity: ci@runner, leaseDurationSeconds: 15}"))
	w.options.LockTimeout = 200 * time.Millisecond
	w.fails(of(anchor), "held by ci@runner", "--lock-timeout")
	w.absent(stateSecret, configMap("anchor"))
}

func TestARunThatCannotRenewPausesAndYields(t *testing.T) {
	w := newWorld(t)
	var cutOff atomic.Bool
	cutOff.Store(true)
	slow := make(chan struct{})
	w.proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
		if describe(r) == "PATCH configmaps/anchor" {
			<-slow
		}
		if cutOff.Load() && r.Method == http.MethodPut && strings.Contains(r.Path, "/leases/") {
			return testcluster.Fault{Status: http.StatusServiceUnavailable}
		}
		return testcluster.Fault{}
	})
	wait := w.meanwhile(t.Context(), anchor, manifest("next", configMap("next"), "dependsOn: [anchor]"))
	w.eventually("the run is under way", func() bool { return len(w.writes()) > 0 })
	other := w.neighbour("shop")
	other.apply(anchor, manifest("theirs", configMap("theirs")))
	close(slow)
	cutOff.Store(false)
	w.refused(wait(), "lock was lost")
	w.absent(configMap("next"))
	w.equal("recorded", w.recorded(), of("anchor: ConfigMap anchor", "theirs: ConfigMap theirs"))
}

func TestAnInterruptFinishesTheRequestInFlight(t *testing.T) {
	w := newWorld(t)
	ctx, interrupt := context.WithCancel(t.Context())
	w.proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
		if describe(r) == "PATCH configmaps/anchor" {
			interrupt()
		}
		return testcluster.Fault{}
	})
	w.refused(w.meanwhile(ctx, anchor, manifest("next", configMap("next"), "dependsOn: [anchor]"))(), "interrupted")
	w.equal("recorded", w.recorded(), of("anchor: ConfigMap anchor"))
	w.equal("its UID", w.state().Resources["anchor"].Objects[0].UID, w.uid(configMap("anchor")))
	w.absent(configMap("next"), stateLease)
}

func TestARefusedDeleteStaysRecorded(t *testing.T) {
	w := newWorld(t)
	w.apply(anchor, manifest("x", configMap("x")))
	w.failOn("DELETE configmaps/x", http.StatusBadRequest)
	w.fails(of(anchor), "deleting ConfigMap NS/x", "not today")
	w.equal("phase", w.state().Resources["x"].Objects[0].Phase, state.Phase(""))
	w.proxy.Intercept(nil)
	w.apply(anchor)
	w.absent(configMap("x"))
}

func TestADamagedOrNewerStateIsLeftUntouched(t *testing.T) {
	var newer bytes.Buffer
	zip := gzip.NewWriter(&newer)
	fmt.Fprint(zip, `{"version": 99, "resources": []}`)
	zip.Close()
	for words, damage := range map[string]func(string) string{
		"is damaged":     func(data string) string { return data[:len(data)/8*4] },
		"EOF":            func(string) string { return "" },
		"newer release ": func(string) string { return base64.StdEncoding.EncodeToString(newer.Bytes()) },
	} {
		t.Run(words, func(t *testing.T) {
			w := newWorld(t)
			other := w.neighbour("other")
			w.apply(anchor)
			other.apply(anchor, manifest("own", configMap("own")))
			w.edit(stateSecret, "data: {state: '"+damage(w.live(stateSecret, ".data.state"))+"'}")
			w.fails(of(anchor, web), "NS/alchemy.shop.default", words)
			w.refused(w.tryDestroy(), words)
			w.equal("writes", w.allWrites(), []string{})
			other.refused(other.tryDestroy(), "cannot tell whether another stack has ConfigMap NS/own")
		})
	}
}

func TestTheStatesOwnNamespace(t *testing.T) {
	w := newWorld(t)
	w.top = "state: {namespace: NS-more}"
	w.apply(moreNamespace, anchor)
	w.contains(summary(w.apply(anchor).Changes), "it holds the state")
	w.present(namespace("NS-more"))
	w.apply(moreNamespace, anchor)
	w.destroy()
	w.inOrder("DELETE configmaps/anchor", "DELETE namespaces/NS-more")
	w.absent(secret("alchemy.shop.default, namespace: NS-more"))

	if !w.cluster.Controllers { // then nothing else finishes deleting the Namespace
		terminating, err := w.cluster.Client.CoreV1().Namespaces().Get(t.Context(), w.ns+"-more", metav1.GetOptions{})
		w.must(err)
		terminating.Spec.Finalizers = nil
		_, err = w.cluster.Client.CoreV1().Namespaces().Finalize(t.Context(), terminating, metav1.UpdateOptions{})
		w.must(err)
	}
	w.options.LockTimeout = 2 * time.Minute
	w.apply(moreNamespace, anchor)
	w.present(namespace("NS-more"))
}

func TestAWebhookThatBlocksTheStateIsNamed(t *testing.T) {
	w := newWorld(t)
	w.create("someone", webhook("secrets", ""))
	w.blocked(secret("probe"))
	w.options.RetryTimeout = 100 * time.Millisecond
	w.fails(of(anchor), "saving the state", "dead.example.test")
	w.absent(configMap("anchor"), stateLease)
}

func TestDestroyAfterItsCRDWasDeleted(t *testing.T) {
	w := newWorld(t)
	w.create("someone", crd("v1"))
	w.eventually("the kind is served", func() bool { _, err := w.try(manifest("w", widget("v1", "w"))); return err == nil })
	w.remove(crd("v1"))
	w.eventually("the CRD is gone", func() bool { return w.live(crd("v1"), ".kind") == "gone" })
	w.destroy()
	w.absent(stateSecret)
}

func TestLeastRights(t *testing.T) {
	w := newWorld(t)
	w.chart(configMap("c"))
	stack := of(web, theChart, "job: {kind: Job, image: job}")
	w.apply(stack...)

	// The user may not read kube-system, and comes by another address than the administrator did.
	w.restricted()
	uid := w.uid(webDeployment)
	w.apply(stack...)
	w.noDeletes()
	w.equal("changes", w.plan(stack...).Empty(), true)
	w.apply("web: {kind: Deployment, image: web2}")
	w.equal("UID", w.uid(webDeployment), uid)
	stacks, err := inventory.List(t.Context(), w.stack().State, "", w.reader(w.proxy.Kubeconfig))
	w.must(err)
	w.equal("stacks", len(stacks), 1)
	s := stacks[0]
	w.equal("the stack, its latest revision and who made it", fmt.Sprintln(s.Stack, s.Stage, s.Namespace, s.Resources, s.Objects, s.Revision, s.Status, s.User), "shop default NS 1 3 2 deployed NS\n")
	w.equal("drift", w.drift(applier.DriftOptions{}, "web: {kind: Deployment, image: web2}"), "")
	w.destroy()
	w.equal("what is left", w.inventory(), []string{})
	w.absent(stateSecret, stateLease)
}

func TestForget(t *testing.T) {
	w := newWorld(t)
	w.apply(anchor, manifest("x", configMap("x")))
	_, err := w.applier().Forget(t.Context(), w.stack().Stack, "nope", false)
	w.refused(err, "anchor, x")
	released, err := w.applier().Forget(t.Context(), w.stack().Stack, "x", false)
	w.must(err)
	w.equal("let go", released, "[ConfigMap NS/x]")
	w.destroy()
	w.present(configMap("x"))
}
