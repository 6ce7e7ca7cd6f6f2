package applier_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/alchemy/alchemy/internal/dev/testcluster"
)

func TestAWebhookThatIsDownCostsOneRetryTime(t *testing.T) {
	w := newWorld(t)
	version := func(guarded, backend string) {
		w.set(configMap("guarded", "data: {v: "+guarded+"}"), doc("v1", "ServiceAccount", "backend, labels: {v: "+backend+"}"))
	}
	version("old", "broken")
	w.apply(theSet)
	var repaired atomic.Bool
	w.proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
		if r.IsWrite() && describe(r) == "PATCH serviceaccounts/backend" {
			repaired.Store(true)
		}
		if describe(r) == "PATCH configmaps/guarded" && !repaired.Load() {
			return testcluster.Fault{Status: 500, Message: `failed calling webhook "gate"`}
		}
		return testcluster.Fault{}
	})
	w.options.RetryTimeout = 300 * time.Millisecond

	version("new", "broken")
	w.fails(of(theSet), "failed calling webhook", "retried for 300ms")
	w.equal("writes after the dry run has been retried", w.writes(), []string{})

	// Another of the resource's writes may be what brings the webhook back.
	version("new", "mended")
	w.apply(theSet)
	w.equal("value", w.live(configMap("guarded"), ".data.v"), "new")
}
