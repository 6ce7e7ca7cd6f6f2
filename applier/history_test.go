package applier_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/alchemy/alchemy/internal/testcluster"
)

// history is a stack that changes at random: each resource is a set of ConfigMaps, or one that is its identity.
type history struct {
	*world
	random *rand.Rand
	sets   map[string][]string
	single map[string]string
	values map[string]int
}

func (h *history) pick(prefix string, n int) string { return fmt.Sprint(prefix, h.random.IntN(n)) }

func (h *history) change() {
	set, other, single, name := h.pick("s", 4), h.pick("s", 4), h.pick("m", 2), h.pick("c", 8)
	switch h.random.IntN(8) {
	case 0, 1: // add, or share
		h.sets[set] = append(h.sets[set], name)
	case 2: // edit
		h.values[name]++
	case 3: // rename
		moved := h.sets[set]
		delete(h.sets, set)
		h.sets[other] = moved
	case 4: // move
		if n := len(h.sets[set]); n > 0 {
			last := h.sets[set][n-1]
			h.sets[set] = h.sets[set][:n-1]
			h.sets[other] = append(h.sets[other], last)
		}
	case 5: // replace
		h.single[single] = name
	case 6: // prune
		h.sets[set] = h.sets[set][:len(h.sets[set])/2]
	case 7: // leave
		delete(h.sets, set)
		delete(h.single, single)
	}
}

func (h *history) render() (resources, wanted []string) {
	object := func(name string) string {
		wanted = append(wanted, "configmaps/"+name)
		return configMap(name, fmt.Sprintf("data: {v: '%d'}", h.values[name]))
	}
	for id, members := range h.sets {
		var documents []string
		for _, name := range members {
			documents = append(documents, object(name))
		}
		h.file(id+".yaml", joinDocuments(documents))
		resources = append(resources, fmt.Sprintf("%s: {kind: ManifestSet, path: %[1]s.yaml}", id))
	}
	for id, name := range h.single {
		resources = append(resources, manifest(id, object(name)))
	}
	slices.Sort(resources)
	slices.Sort(wanted)
	return resources, slices.Compact(wanted)
}

// Over any history, with failures and crashes, no wanted object is deleted, and every object is recorded until it is gone.
func TestRandomHistories(t *testing.T) {
	t.Parallel()
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			h := &history{newWorld(t), rand.New(rand.NewPCG(seed, 0)), map[string][]string{}, map[string]string{}, map[string]int{}}
			h.options.AllowEmpty = true
			h.apply(anchor)
			for range 25 {
				for range 1 + h.random.IntN(4) {
					h.change()
				}
				resources, wanted := h.render()
				apply := func() error { _, err := h.try(append(resources, anchor)...); return err }
				switch wanted = append(of("configmaps/anchor"), wanted...); h.random.IntN(3) {
				case 0:
					h.must(apply())
					h.equal("objects", h.inventory(), wanted)
				case 1:
					h.cut(h.random.IntN(9), h.random.IntN(2) == 0, apply)
					h.expireLease()
				case 2:
					h.withRefusals(apply)
				}
				for _, write := range h.writes() {
					if deleted, found := strings.CutPrefix(write, "DELETE "); found && slices.Contains(wanted, deleted) {
						t.Fatalf("%s is wanted, and was deleted", deleted)
					}
				}
				recorded := strings.Join(h.recorded(), "\n") + "\n"
				for _, object := range h.inventory() {
					h.contains(recorded, "ConfigMap "+path.Base(object)+"\n")
				}
			}
			h.destroy()
			h.equal("what is left", h.inventory(), []string{})
		})
	}
}

// withRefusals has the server refuse every change, real or tried, to two of the objects.
func (h *history) withRefusals(apply func() error) {
	refused := of(h.pick("c", 8), h.pick("c", 8))
	var struck sync.Map
	h.proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
		if r.Method != http.MethodGet && slices.Contains(refused, path.Base(r.Path)) {
			struck.Store(true, true)
			return testcluster.Fault{Status: http.StatusUnprocessableEntity}
		}
		return testcluster.Fault{}
	})
	err := apply()
	h.proxy.Intercept(nil)
	_, wasStruck := struck.Load(true)
	h.equal(fmt.Sprint("the run fails if, and only if, it was refused: ", err), err != nil, wasStruck)
}
