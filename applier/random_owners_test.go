package applier_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/internal/dev/testcluster"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/schema"
)

// place is where a stack keeps its state. Two have one name, in different namespaces.
type place struct{ stack, stateNamespace string }

var places = []place{{"a", "NS"}, {"b", "NS"}, {"a", "NS-states"}}

// ownedStack is the model of one state: the value that it last sent for each ConfigMap, and which digest key it has.
type ownedStack struct {
	sent map[string]string
	key  int
}

// ownedCluster is one cluster, and the exact model of what is in it.
type ownedCluster struct {
	*world
	live   map[string]string
	stacks map[place]ownedStack
}

// ownersHistory is a seeded series of applies, destroys, killed moves and restores, by three stacks in two clusters.
type ownersHistory struct {
	*generator
	clusters [2]*ownedCluster
	keys     int
}

func TestRandomOwners(t *testing.T) {
	t.Parallel()
	for n := range uint64(max(1, *histories/4)) {
		t.Run(fmt.Sprint("seed ", *firstSeed+n), func(t *testing.T) {
			t.Parallel()
			h := &ownersHistory{generator: &generator{Rand: rand.New(rand.NewPCG(*firstSeed+n, 1))}}
			for i, w := range twoClusters(t) {
				w.create("admin", namespace("NS-states"))
				w.options.Force, w.options.AllowEmpty = true, true
				h.clusters[i] = &ownedCluster{w, map[string]string{}, map[place]ownedStack{}}
			}
			for range *historyLength {
				h.step()
				h.check()
			}
			for _, c := range h.clusters {
				for _, p := range places {
					c.destroyAt(p)
				}
				c.equal("what is left", len(c.backup("NS", "NS-states")), 0)
			}
		})
	}
}

func (h *ownersHistory) step() {
	i := pick(h.generator, 0, 0, 1)
	c, p, other := h.clusters[i], pick(h.generator, places...), pick(h.generator, places...)
	switch n := h.IntN(10); {
	case n == 0:
		c.destroyAt(p)
	case n == 1 || n == 2:
		to, stripped := h.clusters[h.IntN(2)], h.oneIn(2)
		c.Logf("restore from %s into %s, without managedFields: %t", c.options.Context, to.options.Context, stripped)
		to.restoreBackup(c.backup("NS", "NS-states"), stripped, "NS", "NS-states")
		live, stacks := maps.Clone(c.live), map[place]ownedStack{}
		for p, s := range c.stacks {
			stacks[p] = ownedStack{maps.Clone(s.sent), s.key}
		}
		to.live, to.stacks = live, stacks
	case n < 6 && p != other && len(c.stacks[other].sent) > 0:
		h.move(c, other, p)
	default:
		h.apply(c, p)
	}
}

func (c *ownedCluster) at(p place, resources ...string) *schema.Plan {
	c.name, c.top = p.stack, "state: {namespace: "+p.stateNamespace+"}"
	return c.stack(resources...)
}

// othersSent lists what the other stacks record of an object.
func (c *ownedCluster) othersSent(p place, name string) (values []string) {
	for other, s := range c.stacks {
		if value, records := s.sent[name]; records && other != p {
			values = append(values, value)
		}
	}
	return values
}

func (c *ownedCluster) giveUp(p place, but map[string]string) {
	for name := range c.stacks[p].sent {
		if but[name] == "" && len(c.othersSent(p, name)) == 0 {
			delete(c.live, name)
		}
	}
}

func (c *ownedCluster) destroyAt(p place) {
	c.Logf("%s: destroy %v", c.options.Context, p)
	_, err := c.applier().Destroy(c.Context(), c.at(p))
	c.must(err)
	c.giveUp(p, nil)
	delete(c.stacks, p)
}

func (h *ownersHistory) apply(c *ownedCluster, p place) {
	file, overwrites := map[string]string{}, false
	var resources []string
	for _, name := range of("c0", "c1", "c2", "c3") {
		if h.oneIn(2) || name == "c3" && len(file) == 0 {
			value := pick(h.generator, "v0", "v0", "v1")
			file[name], resources = value, append(resources, manifest(name, configMap(name, "data: {v: "+value+"}")))
			overwrites = overwrites || c.live[name] != value && slices.ContainsFunc(c.othersSent(p, name), func(sent string) bool { return sent != value })
		}
	}
	c.options.TakeOver = h.oneIn(2)
	c.Logf("%s: apply %v %v, take over: %t", c.options.Context, p, file, c.options.TakeOver)
	_, err := c.applier().Apply(c.Context(), c.at(p, resources...))
	if overwrites && !c.options.TakeOver {
		c.refused(err, "--take-over")
		c.equal("writes", c.writes(), []string{})
		return
	}
	c.must(err)
	c.giveUp(p, file)
	maps.Copy(c.live, file)
	s, deployed := c.stacks[p]
	if !deployed {
		h.keys++
		s.key = h.keys
	}
	c.stacks[p] = ownedStack{file, s.key}
}

func (h *ownersHistory) move(c *ownedCluster, from, to place) {
	source, ids := c.stacks[from], slices.Sorted(maps.Keys(c.stacks[from].sent))
	options := applier.MoveOptions{Stack: from.stack, StateNamespace: c.expand(from.stateNamespace)}
	if h.oneIn(2) {
		ids = of(pick(h.generator, ids...))
		options.IDs = ids
	}
	allowed, lost := int64(h.IntN(14)), h.oneIn(2)
	c.Logf("%s: move %v from %v to %v, killed after %d writes", c.options.Context, options.IDs, from, to, allowed)
	var writes atomic.Int64
	c.proxy.Intercept(func(r testcluster.Request) (fault testcluster.Fault) {
		n := writes.Load()
		if r.IsWrite() {
			n = writes.Add(1)
		}
		if n > allowed {
			fault = testcluster.Fault{Status: http.StatusBadRequest, Message: "killed", After: lost && r.IsWrite() && n == allowed+1}
		}
		return fault
	})
	_, _ = c.applier().Move(c.Context(), c.at(to).Stack, options) // the kill may come too late to fail it
	c.proxy.Intercept(nil)
	c.equal("objects written", c.writes(), []string{})
	for _, p := range []place{from, to} {
		c.must(admin{cluster: c.cluster}.expireLease(c.expand(p.stateNamespace), p.stack, "default"))
	}
	_, err := c.applier().Move(c.Context(), c.at(to).Stack, options)
	c.must(err)
	c.equal("objects written", c.writes(), []string{})

	target, deployed := c.stacks[to]
	if !deployed {
		target = ownedStack{map[string]string{}, source.key}
	}
	for _, id := range ids {
		if _, has := target.sent[id]; !has {
			target.sent[id] = when(target.key == source.key, source.sent[id]) // a digest with another key says nothing
		}
		delete(source.sent, id)
	}
	if c.stacks[to] = target; options.IDs == nil {
		delete(c.stacks, from)
	}
}

// check compares both clusters with their models, so a run that reaches into the wrong one shows.
func (h *ownersHistory) check() {
	for _, c := range h.clusters {
		live, recorded, want := map[string]string{}, map[place][]string{}, map[place][]string{}
		for _, o := range c.backup("NS", "NS-states") {
			if o.GetKind() == "ConfigMap" {
				live[o.GetName()] = object.Field[string](o.Object, "data", "v")
			} else if labels := o.GetLabels(); labels["alchemy/state"] == "head" {
				p, seen := place{labels["alchemy/stack"], strings.Replace(o.GetNamespace(), c.ns, "NS", 1)}, snapshot{recorded: map[target][]string{}, settled: set{}, revisions: map[target]int{}}
				(&runner{world: c.world}).readState(&o, seen)
				recorded[p] = seen.recorded[target{p.stack, "default"}]
			}
		}
		for p, s := range c.stacks {
			want[p] = slices.Sorted(maps.Keys(s.sent))
		}
		c.equal("the objects in "+c.options.Context, live, c.live)
		c.equal("the states in "+c.options.Context, c.expand(fmt.Sprint(recorded)), want)
		if c.Failed() {
			c.FailNow()
		}
	}
}
