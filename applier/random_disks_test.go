package applier_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/alchemy/alchemy/applier"
)

// diskHistory is a seeded series of killed growths of a StatefulSet's disk. Killed moves of the state
// and restores into either cluster come between them, so that a run must finish what another state began.
type diskHistory struct {
	*generator
	// world is that of the cluster which has the newest copy.
	*world
	clusters [2]*world
	place    place
	// size is the largest that a run has asked for, in Gi, and volume the UID of the PVC.
	size   int
	volume string
}

var (
	growingSet = strings.NewReplacer("image: api", "image: api, env: [{name: PW, value: '${secret.PW}'}]", "accessModes", "storageClassName: NS, accessModes").
			Replace(statefulSet("db", "persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Delete}"))
	growingPVC = strings.Replace(pvc("data-db-1"), "accessModes", "storageClassName: NS, accessModes", 1)
)

func TestRandomDisks(t *testing.T) {
	t.Parallel()
	for n := range uint64(max(1, *histories/4)) {
		t.Run(fmt.Sprint("seed ", *firstSeed+n), func(t *testing.T) {
			t.Parallel()
			h := &diskHistory{generator: &generator{Rand: rand.New(rand.NewPCG(*firstSeed+n, 2))}, clusters: twoClusters(t), place: places[0], size: 1}
			h.begin()
			for range *historyLength {
				pick(h.generator, h.growAndKill, h.growAndKill, h.move, h.restore, h.finish)()
				if h.equal("the PVC", h.uid(growingPVC), h.volume); t.Failed() {
					t.FailNow()
				}
			}
			h.finish()
		})
	}
}

func (h *diskHistory) begin() {
	for _, h.world = range h.clusters {
		h.secrets["PW"], h.name = "the-password", h.place.stack
		h.create("admin", namespace("NS-states"))
		h.create("admin", doc("storage.k8s.io/v1", "StorageClass", "NS", "provisioner: none.test/none, allowVolumeExpansion: true"))
	}
	h.apply(h.sized())
	h.world.edit(growingSet, "{metadata: {annotations: {theirs: kept}}, spec: {replicas: 0}}")
	h.create("controller", growingPVC)
	h.bind()
}

func (h *diskHistory) sized() string {
	h.name, h.top = h.place.stack, "state: {namespace: "+h.place.stateNamespace+"}"
	return manifest("db", strings.Replace(growingSet, "1Gi", fmt.Sprint(h.size, "Gi"), 1))
}

func (h *diskHistory) bind() {
	h.world.edit(growingPVC, "status: {phase: Bound}", "status")
	h.volume = h.uid(growingPVC)
}

func (h *diskHistory) kill(what string, run func() error) {
	writes, taken := 2+h.IntN(9), h.oneIn(2)
	h.Logf("%s: %s, killed after %d writes, the next taken: %t", h.options.Context, what, writes, taken)
	h.cut(writes, taken, run)
	for _, p := range places {
		h.must(admin{cluster: h.cluster}.expireLease(h.expand(p.stateNamespace), p.stack, "default"))
	}
}

func (h *diskHistory) growAndKill() {
	h.size += pick(h.generator, 0, 1, 1, 1)
	h.kill(fmt.Sprint("grow to ", h.size), func() error { _, err := h.try(h.sized()); return err })
}

func (h *diskHistory) move() {
	from := h.place
	for h.place == from {
		h.place = pick(h.generator, places...)
	}
	stack := h.stack(h.sized()).Stack
	run := func() error {
		_, err := h.applier().Move(h.Context(), stack, applier.MoveOptions{Stack: from.stack, StateNamespace: h.expand(from.stateNamespace)})
		return err
	}
	h.kill(fmt.Sprint("move to ", h.place), run)
	h.must(run())
}

func (h *diskHistory) restore() {
	h.eventually("the StatefulSet is not terminating", func() bool { return h.exists(growingSet) || h.live(growingSet, ".kind") == "gone" })
	objects, stripped := h.backup("NS", "NS-states"), h.oneIn(2)
	for _, document := range of(growingSet, growingPVC) {
		if o := h.whole(document); o != nil {
			o.SetOwnerReferences(nil)
			objects = append(objects, *o)
		}
	}
	h.world = pick(h.generator, h.clusters[:]...)
	h.Logf("restore into %s, without managedFields: %t", h.options.Context, stripped)
	for _, document := range of(growingSet, growingPVC) {
		api, o := h.api(document)
		if h.exists(document) {
			h.must(api.Delete(h.Context(), o.GetName(), metav1.DeleteOptions{}))
		}
		h.eventually("the old copy is gone", func() bool {
			_ = admin{cluster: h.cluster}.patch(objectID{o.GetKind(), h.ns, o.GetName()}, "metadata: {finalizers: null}") // it may be gone
			return h.live(document, ".kind") == "gone"
		})
	}
	h.restoreBackup(objects, stripped, "NS", "NS-states")
	h.bind()
}

func (h *diskHistory) finish() {
	h.Logf("%s: apply %d", h.options.Context, h.size)
	h.apply(h.sized())
	want := fmt.Sprint(h.size, "Gi")
	h.equal("the template's size", h.live(growingSet, "..requests.storage"), want)
	h.equal("the PVC's size", h.live(growingPVC, ".spec.resources.requests.storage"), want)
	h.equal("what others set, and the secret", h.live(growingSet, ".metadata.annotations.theirs} {.spec.replicas} {..env[0].value"), "kept 0 the-password")
	h.apply(h.sized())
	h.equal("writes of a second apply", h.allWrites(), []string{})
}

func TestARestoreAfterAKillAtAnyWriteOfADisksGrowth(t *testing.T) {
	t.Parallel()
	h := &diskHistory{generator: &generator{Rand: rand.New(rand.NewPCG(0, 2))}, clusters: twoClusters(t), place: places[0], size: 1}
	h.begin()
	for n, killed := 0, true; killed && !t.Failed(); n++ {
		h.size++
		killed = h.cut(n, false, func() error { _, err := h.try(h.sized()); return err })
		h.must(admin{cluster: h.cluster}.expireLease(h.ns, h.name, "default"))
		h.restore()
		h.finish()
	}
}
