package applier_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

// target is a stack in a stage: what has a state of its own.
type target struct{ stack, stage string }

func (t target) String() string { return t.stack + "." + t.stage }

var targets = []target{{"a", "default"}, {"b", "default"}, {"a", "prod"}}

type verb string

const (
	applyVerb   verb = "apply"
	driftVerb   verb = "drift --repair --revert"
	destroyVerb verb = "destroy"
)

// step is one run of the applier, and what someone does by hand before it, or while it waits at its question.
type step struct {
	verb   verb
	target target
	file   *stackFile
	// password is the value of the secret, and is empty if that is unset.
	password                                 string
	only                                     string
	force, recreate, allowDataLoss, takeOver bool
	// back asks for a rollback by that many full applies, in place of the apply. The model then gives
	// the step that revision's number and its file, since it is held to the rules of an apply.
	back, revision int

	mishap     mishap
	byHand     act
	atQuestion bool
}

// mishap is what goes wrong in a run. The zero value is nothing.
type mishap struct {
	kind mishapKind
	// writes is how many go well before a kill or an interrupt, and object is what the server refuses.
	writes int
	object string
}

type mishapKind string

const (
	killed       mishapKind = "killed"
	killedUnseen mishapKind = "killed, with one more write taken"
	interrupted  mishapKind = "interrupted"
	refused      mishapKind = "refused"
	neverReady   mishapKind = "the Deployment does not get ready"
)

// act is something done out of band. The zero value is nothing.
type act struct {
	kind   actKind
	object string
}

type actKind string

const (
	deletes     actKind = "deletes"
	edits       actKind = "edits"
	marksToKeep actKind = "marks to keep"
	makesAnew   actKind = "makes anew"
	// A stack whose state is in another cluster cannot be seen, and has Alchemy's field manager.
	makesAnewWithAlchemy actKind = "makes anew, with an unseen stack,"
)

func (s step) String() string {
	text := fmt.Sprintf("%s %s", s.target, s.verb) + when(s.revision != 0, fmt.Sprint(" as a rollback to ", s.revision)) + when(s.only != "", " --only "+s.only) + when(s.force, " --force") +
		when(s.recreate, " --recreate") + when(s.allowDataLoss, " --allow-data-loss") + when(s.takeOver, " --take-over") + " PW=" + s.password
	switch s.mishap.kind {
	case killed, killedUnseen, interrupted:
		text += fmt.Sprintf("; after %d writes: %s", s.mishap.writes, s.mishap.kind)
	case refused, neverReady:
		text += fmt.Sprintf("; %s %s", s.mishap.kind, s.mishap.object)
	}
	if s.byHand.kind != "" {
		text += fmt.Sprintf("; %s someone %s %s", map[bool]string{false: "first", true: "at the question"}[s.atQuestion], s.byHand.kind, s.byHand.object)
	}
	return text + "\n" + s.file.String()
}

// generator makes a history from its seed alone.
type generator struct {
	*rand.Rand
	// Each history has only some of the targets and objects, so that its steps often meet.
	targets []target
	objects []string
	// files has each stack's versions, and applied has each target's last apply.
	files    map[string][]*stackFile
	applied  map[target]step
	password int
	previous step
}

var resourceIDs = of("r0", "r1", "r2", "r3", "r4")

func pick[T any](g *generator, from ...T) T { return from[g.IntN(len(from))] }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

// generate returns that many steps, and then a destroy of each target.
func generate(seed uint64, length int) []step {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), files: map[string][]*stackFile{}, applied: map[target]step{}}
	g.targets, g.objects = targets[:pick(g, 1, 2, 2, 3, 3)], of("c0", "c1", "c2")
	for _, group := range [][]string{{"s0", "s1"}, {withArgs}, {workload}, {immutable}, {theNamespace, theNamespace, inNamespace}} {
		if g.oneIn(2) {
			g.objects = append(g.objects, group...)
		}
	}
	if g.oneIn(8) { // a CRD costs the server more than all the rest
		g.objects = append(g.objects, theCRD, theWidget)
	}
	for _, t := range g.targets {
		g.files[t.stack] = []*stackFile{{map[string]resourceSpec{}, map[string]int{}, map[string]string{}}}
	}
	var steps []step
	for range length {
		g.previous = g.step()
		steps = append(steps, g.previous)
	}
	for _, t := range g.targets {
		steps = append(steps, step{verb: destroyVerb, target: t, file: g.files[t.stack][0], allowDataLoss: true})
	}
	return steps
}

func (g *generator) step() step {
	// What was left half done is most at risk from the next run, and a good apply would hide it.
	halfDone := g.previous.mishap.kind != "" || g.previous.only != ""
	t := pick(g, g.targets...)
	if halfDone && g.oneIn(2) {
		t = g.previous.target
	}
	last, deployed := g.applied[t]
	s := step{verb: applyVerb, target: t, allowDataLoss: g.oneIn(6), takeOver: !g.oneIn(3)}
	if g.oneIn(8) {
		g.password++
	}
	s.password = when(!g.oneIn(20), fmt.Sprint("password-", g.password))
	switch {
	case deployed && g.oneIn(7):
		s.verb, s.file, s.password = driftVerb, last.file, when(g.oneIn(2), last.password)
	case deployed && (g.oneIn(8) || (g.previous.verb == destroyVerb && g.oneIn(2)) || (halfDone && g.oneIn(6))):
		s.verb, s.file = destroyVerb, g.nextFile(t.stack, g.IntN(2), false)
		delete(g.applied, t)
	default:
		s.file, s.force, s.recreate = g.nextFile(t.stack, 1+g.IntN(3), g.oneIn(6) || (halfDone && g.oneIn(2))), g.oneIn(10), g.oneIn(2)
		if id := pick(g, resourceIDs...); g.oneIn(3) && s.file.resources[id].kind != "" && !s.file.resources[id].disabled {
			s.only = id
		}
		if deployed && g.oneIn(5) {
			s.back, s.only, s.force, s.password = pick(g, 1, 2, 2, 2, 3), "", false, when(!g.oneIn(3), s.password)
		}
		g.applied[t] = s
	}
	if deployed {
		leaving := slices.DeleteFunc(last.file.wanted(), func(name string) bool { return s.verb != destroyVerb && s.file.wants(name) })
		switch {
		case len(leaving) > 0 && g.oneIn(4):
			s.byHand, s.atQuestion = g.act(pick(g, leaving...)), !g.oneIn(3)
		case s.verb == driftVerb || g.oneIn(8):
			s.byHand, s.atQuestion = g.act(pick(g, append(last.file.wanted(), "c0")...)), s.verb != driftVerb && g.oneIn(2)
		}
	}
	if g.oneIn(3) {
		s.mishap = g.mishap(s.file)
	}
	return s
}

func (g *generator) mishap(f *stackFile) mishap {
	kind := pick(g, killed, killed, killedUnseen, killedUnseen, interrupted, refused)
	switch {
	case f.wants(workload) && g.oneIn(3):
		return mishap{kind: neverReady}
	case kind == refused:
		return mishap{kind: kind, object: pick(g, g.objects...)}
	}
	return mishap{kind: kind, writes: 1 + g.IntN(4) + g.IntN(5)}
}

func (g *generator) act(name string) act {
	switch {
	case name == theNamespace:
		return act{makesAnew, foreignPVC}
	case name == theCRD:
		return act{makesAnew, foreignWidget}
	case name == immutable:
		return act{pick(g, deletes, marksToKeep), name}
	case kindOf(name) == "ConfigMap":
		return act{pick(g, deletes, edits, marksToKeep, makesAnew, makesAnewWithAlchemy), name}
	default:
		return act{pick(g, deletes, edits), name}
	}
}

// nextFile edits the stack's newest file, or goes back to an earlier one.
func (g *generator) nextFile(stack string, edits int, goBack bool) *stackFile {
	versions := g.files[stack]
	f := versions[len(versions)-1]
	switch {
	case len(versions) > 2 && goBack:
		f = versions[max(1, len(versions)-pick(g, 2, 2, 2, 3, 5))]
	case edits > 0:
		f = f.clone()
		for range edits {
			g.edit(f)
		}
		g.makeValid(f)
	}
	g.files[stack] = append(versions, f)
	return f
}

func (g *generator) edit(f *stackFile) {
	if len(f.resources) < 2 || g.oneIn(6) {
		f.resources[pick(g, resourceIDs...)] = g.resource()
		return
	}
	id, otherID := pick(g, f.ids()...), pick(g, resourceIDs...)
	r := f.resources[id]
	name := pick(g, r.objects...)
	switch g.IntN(14) {
	case 0, 1: // add an object, or replace a Manifest's
		r.objects = append(r.objects, pick(g, g.objects...))
	case 2, 3:
		f.versions[name]++
	case 4, 5: // rename the id, perhaps with a change
		f.versions[name] += g.IntN(2)
		delete(f.resources, id)
		id = otherID
	case 6: // move an object
		r.objects = slices.DeleteFunc(r.objects, func(other string) bool { return other == name })
		other := f.resources[otherID]
		if other.kind == "" {
			other.kind = "Manifest"
		}
		other.objects = append(other.objects, name)
		f.resources[otherID] = other
	case 7:
		r.objects = r.objects[:len(r.objects)/2]
	case 8:
		r.objects = nil
	case 9:
		r.retain = !r.retain
	case 10:
		r.disabled = !r.disabled
	case 11:
		r.retain, r.disabled = !r.disabled, !r.disabled
	case 12:
		r.after = otherID
	case 13:
		if kindOf(name) == "ConfigMap" {
			f.keep[name] = pick(g, "", "", "keep", " Keep")
		}
	}
	if f.resources[id] = r; len(r.objects) == 0 {
		delete(f.resources, id)
	}
}

func (g *generator) resource() resourceSpec {
	r := resourceSpec{kind: pick(g, "Manifest", "ManifestSet", "HelmChart"), retain: g.oneIn(10), after: when(g.oneIn(3), pick(g, resourceIDs...))}
	for range 1 + g.IntN(3) {
		r.objects = append(r.objects, pick(g, g.objects...))
	}
	switch {
	case r.objects[0] == workload:
		r.kind, r.wait = "Deployment", g.oneIn(2)
	case r.objects[0] == withArgs:
		r.kind, r.objects = "Manifest", r.objects[:1]
	case r.kind == "HelmChart" && g.oneIn(2):
		r.hook, r.hookPolicy, r.wait = pick(g, "hook", "c0", "c1"), pick(g, "hook-succeeded", "before-hook-creation"), !g.oneIn(4)
	}
	return r
}

// makeValid takes from each resource what its kind cannot have, and adds the Namespace and the CRD that others need.
func (g *generator) makeValid(f *stackFile) {
	hasWorkload := false
	for _, id := range f.ids() {
		r := f.resources[id]
		r.objects = slices.DeleteFunc(r.objects, func(name string) bool {
			return name == workload || name == workloadSecret || name == r.hook ||
				(name == withArgs && r.kind != "Manifest") || (holdsSecret(name) && r.kind == "ManifestSet")
		})
		switch {
		case r.kind == "Deployment" && hasWorkload:
			r.objects = nil
		case r.kind == "Deployment":
			r.objects, hasWorkload = of(workload, workloadSecret), true
		case r.kind == "Manifest":
			r.objects = r.objects[max(0, len(r.objects)-1):]
		}
		slices.Sort(r.objects)
		r.objects = slices.Compact(r.objects)
		if r.after >= id || f.resources[r.after].kind == "" { // an edge to an earlier id makes no cycle
			r.after = ""
		}
		if f.resources[id] = r; len(r.objects) == 0 {
			delete(f.resources, id)
		}
	}
	for _, name := range of(inNamespace, theWidget) {
		if container := containerOf(name); f.wants(name) && !f.wants(container) {
			f.resources[container] = resourceSpec{kind: "Manifest", objects: of(container)}
		}
	}
}
