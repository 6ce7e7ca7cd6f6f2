package applier_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/alchemy/alchemy/applier"
)

var graphs = flag.Int("graphs", 3, "how many random ownership graphs to delete from")

// node is one object of a random ownership graph.
type node struct {
	id, document string
	owners       []*node
	isPVC        bool
	// recorded nodes are the stack's. The run gives up those that leave, and recreates those that change.
	recorded, retained, protected, leaves, changes bool
	// annotated is a foreign PVC with Helm's keep policy.
	annotated bool
}

func (n *node) String() string {
	var owners []string
	for _, owner := range n.owners {
		owners = append(owners, owner.id)
	}
	return fmt.Sprint(n.id, when(n.isPVC, " PVC"), when(n.recorded, " recorded"), when(n.retained, " retained"), when(n.protected, " protected"),
		when(n.leaves, " leaves"), when(n.changes, " changes"), when(n.annotated, " annotated"), " owners ", owners, "\n")
}

func randomGraph(random *rand.Rand) (nodes []*node) {
	oneIn := func(n int) bool { return random.IntN(n) == 0 }
	for i := range 12 {
		n := &node{id: fmt.Sprint("n", i), isPVC: i > 2 && oneIn(2), recorded: i < 2 || oneIn(2)}
		n.retained, n.protected = n.recorded && i > 0 && oneIn(4), n.recorded && i > 0 && oneIn(16)
		n.leaves, n.annotated = n.recorded && !n.protected && (i == 0 || oneIn(2)), !n.recorded && n.isPVC && oneIn(4)
		n.changes = n.recorded && !n.leaves && !n.retained && !n.protected && !n.isPVC && oneIn(2)
		if n.document = configMap(n.id, "immutable: true, data: {v: first}"); n.isPVC {
			n.document = pvc(n.id + when(n.annotated, ", annotations: {helm.sh/resource-policy: keep}"))
		}
		nodes = append(nodes, n)
	}
	for i, n := range nodes[1:] {
		for range []int{0, 1, 1, 1, 1, 2}[random.IntN(6)] {
			owner := nodes[random.IntN(i+1)]
			if oneIn(8) { // which may close a cycle
				owner = nodes[random.IntN(len(nodes))]
			}
			if owner != n && !slices.Contains(n.owners, owner) {
				n.owners = append(n.owners, owner)
			}
		}
	}
	return nodes
}

func resourcesOf(nodes []*node, after bool) []string {
	resources := of(anchor)
	for _, n := range nodes {
		document := n.document
		if after && n.changes {
			document = strings.Replace(document, "first", "second", 1)
		}
		if n.recorded && (!after || !n.leaves) {
			resources = append(resources, manifest(n.id, document, fmt.Sprintf("retain: %t, protect: %t", n.retained, n.protected)))
		}
	}
	return resources
}

// listedAsGoing has the names of the objects that the changes delete, recreate or take along.
func listedAsGoing(changes *applier.Changes) map[string]bool {
	listed := map[string]bool{}
	for _, r := range changes.Resources {
		for _, o := range r.Objects {
			listed[o.Name] = listed[o.Name] || o.Action == applier.Delete || o.Action == applier.Recreate
			for _, taken := range o.Cascade {
				listed[taken.Name] = true
			}
		}
	}
	return listed
}

// awaitCollector returns the nodes that are gone, once none is left whose owners all are.
func (w *world) awaitCollector(nodes []*node, uids map[*node]string) map[*node]bool {
	gone := map[*node]bool{}
	w.eventually("the garbage collector has finished", func() bool {
		refs, living := map[*node]string{}, []string{}
		for _, n := range nodes {
			fields := strings.SplitN(w.live(n.document, ".metadata.uid}|{.metadata.deletionTimestamp}|{.metadata.ownerReferences[*].uid")+"||", "|", 4)
			if fields[0] == uids[n] && fields[1] != "" {
				return false
			}
			if gone[n] = fields[0] != uids[n]; !gone[n] {
				refs[n], living = fields[2], append(living, uids[n])
			}
		}
		// An owner that was read as living may have gone since, so one that is itself garbage fails this round too.
		return !slices.ContainsFunc(nodes, func(n *node) bool {
			return refs[n] != "" && !slices.ContainsFunc(living, func(uid string) bool { return strings.Contains(refs[n], uid) })
		})
	})
	return gone
}

// The real garbage collector is the judge: what it takes must have been in the plan, and must not have been meant to stay.
func TestRandomOwnershipGraphs(t *testing.T) {
	t.Parallel()
	for n := range uint64(*graphs) {
		seed := *firstSeed + n
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w, random := newWorld(t), rand.New(rand.NewPCG(seed, 25))
			nodes, destroys, uids := randomGraph(random), random.IntN(4) == 0, map[*node]string{}
			w.apply(resourcesOf(nodes, false)...)
			for _, n := range nodes {
				if !n.recorded {
					w.create("operator", n.document)
				}
				uids[n] = w.uid(n.document)
			}
			for _, n := range nodes {
				var owners []string
				for _, owner := range n.owners {
					owners = append(owners, owner.document)
				}
				w.own(n.document, owners...)
			}
			run := func() (*applier.Result, error) {
				if destroys {
					return w.applier().Destroy(t.Context(), w.stack())
				}
				return w.try(resourcesOf(nodes, true)...)
			}
			w.options.Recreate = true
			result, err := run()
			if err != nil && strings.Contains(err.Error(), "--allow-data-loss") {
				w.equal("writes of a refused run", w.allWrites(), []string{})
				w.options.AllowDataLoss = true
				result, err = run()
			}
			defer func() {
				t.Logf("destroy %t, --allow-data-loss %t, error %v\n%v\nagain: go test ./applier -run TestRandomOwnershipGraphs -graphs 1 -first-seed %d", destroys, w.options.AllowDataLoss, err, nodes, seed)
			}()
			if err != nil {
				w.refused(err, "is protected")
				w.equal("writes of a refused run", w.allWrites(), []string{})
				return
			}
			listed, gone := listedAsGoing(result.Changes), w.awaitCollector(nodes, uids)
			for _, n := range nodes {
				switch isWanted := n.recorded && !destroys && !n.leaves && !n.changes; {
				case gone[n] && (n.retained || n.protected || n.annotated || isWanted):
					t.Errorf("%s was to stay, and is gone", n.id)
				case gone[n] && n.isPVC && !destroys && !w.options.AllowDataLoss:
					t.Errorf("%s is gone, with no flag", n.id)
				case (n.isPVC || n.recorded) && gone[n] != listed[n.id]:
					t.Errorf("%s: gone %t, and listed %t in\n%s", n.id, gone[n], listed[n.id], summary(result.Changes))
				}
			}
		})
	}
}
