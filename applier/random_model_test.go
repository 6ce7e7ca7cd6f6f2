package applier_test

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// model holds each step to docs/reference/lifecycle.md. A run that fails may have done any part of its work,
// so the model keeps apart what is sure and what may be, and demands only what is sure.
type model struct {
	stacks map[target]*knowledge
	// managed has the objects that some state must record for as long as they exist.
	managed set
	// foreign has the objects that were made by hand, and that no stack can have adopted since.
	foreign   map[string]actKind
	revisions revisions
	tally     tally
	// labelKeys has the keys that each target has ever set out to give the Namespace.
	labelKeys map[target]set
}

// knowledge is what the model knows of one target.
type knowledge struct {
	// last is its last run, if that was a full apply that succeeded.
	last *step
	// holds has, by resource, the objects that it surely entries, and retains those that it surely retains.
	holds   map[string][]string
	retains set
	// mayHold has, by resource, all that it may entry, and mayRetain all that it may let go.
	mayHold   map[string]set
	mayRetain set
	// disturbed has the objects that others changed since it wrote them. An apply need not put those back.
	disturbed set
	// outdated has the objects that were made anew since it wrote them, so that it may record an old UID.
	outdated set
	// otherLabels are those that the Namespace had when it adopted it, or that another stack wrote since. They may stay.
	otherLabels set
	// hooks has every hook that its charts have had. One stays recorded until its release is removed.
	hooks set
}

func newKnowledge() *knowledge {
	return &knowledge{holds: map[string][]string{}, retains: set{}, mayHold: map[string]set{}, mayRetain: set{}, disturbed: set{}, outdated: set{}, otherLabels: set{}, hooks: set{}}
}

func (k *knowledge) surelyHolds(name string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(k.holds)), func(names []string) bool { return slices.Contains(names, name) })
}

func (k *knowledge) mayRecord(name string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(k.mayHold)), func(names set) bool { return names[name] })
}

// tally shows that a history did something.
type tally struct{ steps, failed, applied, deleted int }

func (t tally) String() string {
	return fmt.Sprintf("%d runs, %d failed, %d objects applied, %d deleted", t.steps, t.failed, t.applied, t.deleted)
}

func newModel() *model {
	m := &model{stacks: map[target]*knowledge{}, managed: set{}, foreign: map[string]actKind{}, revisions: revisions{}, labelKeys: map[target]set{}}
	for _, t := range targets {
		m.stacks[t], m.labelKeys[t] = newKnowledge(), set{}
	}
	return m
}

// check learns from the step, and returns the rules that it broke.
func (m *model) check(s step, o outcome) (broken []string) {
	if o.acted {
		m.learnAct(s)
	}
	m.learnAttempt(s)
	broken = slices.Concat(m.nothingWantedIsLost(s, o), m.failsOnlyForAReason(s, o), m.writesWhatTheFileSays(s, o), m.overwritesNoOtherStack(s, o))
	repairIsDue := m.hookTookAPlace(s, o)
	m.learnWrites(s, o)
	m.learnLabels(s, o)
	broken = slices.Concat(broken, m.endsAsTheFileSays(s, o), m.nothingIsForgotten(s, o))
	if len(o.again) > 0 && !repairIsDue {
		broken = append(broken, fmt.Sprint("a second apply does something: ", o.again))
	}
	m.learnEnd(s, o)
	m.revisions.learn(s, o)
	return broken
}

// hookTookAPlace reports whether a hook was made where someone had deleted an object of the stack, which the next apply puts back.
func (m *model) hookTookAPlace(s step, o outcome) bool {
	return slices.ContainsFunc(s.file.wanted(), func(name string) bool {
		_, existed := o.before.objects[name]
		return !existed && m.stacks[s.target].disturbed[name] && s.file.hasHook(name) && o.applied[name]
	})
}

func (m *model) learnAct(s step) {
	name, kind := s.byHand.object, s.byHand.kind
	if kind == marksToKeep {
		return
	}
	for _, k := range m.stacks {
		k.disturbed[name] = true
		k.outdated[name] = k.outdated[name] || (kind != edits && k.mayRecord(name))
	}
	// A run that died may have recorded no UID, and then only the field manager tells whose an object is.
	if kind == edits {
		if name != workload && m.mayLackUID(s, name) { // the edit takes over the only field
			delete(m.managed, name)
		}
		return
	}
	delete(m.managed, name)
	delete(m.foreign, name)
	if kind == makesAnew || (kind == makesAnewWithAlchemy && !m.mayLackUID(s, name)) {
		m.foreign[name] = kind
	}
}

func (m *model) mayLackUID(s step, name string) bool {
	for _, k := range m.stacks {
		// No later run saves the UID of a hook that is no longer rendered.
		if k.mayRecord(name) && (k.last == nil || k.hooks[name] && !k.last.file.hasHook(name) && !k.last.file.wants(name)) {
			return true
		}
	}
	return s.atQuestion && s.verb == applyVerb && (s.file.wants(name) || s.file.hasHook(name))
}

// learnAttempt widens what may be, and narrows what is sure, by all that the run may do.
func (m *model) learnAttempt(s step) {
	k := m.stacks[s.target]
	if s.revision != 0 {
		k.mayRetain[theCRD] = true // a rollback lets it go
	}
	for id, r := range s.file.resources {
		names := append(of(r.hook), r.objects...)
		if !r.disabled && s.verb == applyVerb {
			k.hooks[r.hook] = true
			if k.mayHold[id] == nil {
				k.mayHold[id] = set{}
			}
			for _, name := range names {
				k.mayHold[id][name] = true
				k.retains[name] = k.retains[name] && (r.retain || s.revision != 0)
			}
		}
		for _, name := range slices.AppendSeq(names, maps.Keys(k.mayHold[id])) {
			k.mayRetain[name] = k.mayRetain[name] || r.retain || s.file.keep[name] != ""
		}
	}
}

func (m *model) nothingWantedIsLost(s step, o outcome) (broken []string) {
	for name, before := range o.before.objects {
		if o.after.objects[name].uid == before.uid {
			continue
		}
		if reason := m.reasonToStay(name, s, o); reason != "" {
			broken = append(broken, fmt.Sprintf("lost: %s was deleted, though %s", name, reason))
		}
	}
	return broken
}

func (m *model) reasonToStay(name string, s step, o outcome) string {
	k, applying := m.stacks[s.target], s.verb == applyVerb
	_, containerStays := o.after.objects[containerOf(name)]
	cascaded := containerOf(name) != "" && !containerStays && !o.deleted[name]
	recreated := applying && s.recreate && name == immutable && s.file.wants(name) && o.before.objects[name].content != s.file.content(name, "")
	isHook := applying && s.file.hasHook(name)
	switch {
	case s.verb == driftVerb:
		return "drift deletes nothing"
	case s.revision != 0 && name == theCRD:
		return "a rollback leaves a CRD"
	case cascaded && s.allowDataLoss:
		return ""
	case cascaded && (name == foreignPVC || name == foreignWidget):
		return "it is someone else's data"
	case applying && s.file.wants(name) && !recreated && (s.only == "" || k.surelyHolds(name)):
		return "the file wants it"
	case k.retains[name] && m.foreign[name] == "" && (!cascaded || (k.last != nil && !k.outdated[name])):
		return "it was applied with retain"
	case cascaded:
		// What was let go earlier, or is someone else's and holds no data, goes with its Namespace.
	case o.before.objects[name].markedToKeep && !isHook:
		return "it is marked to be kept"
	case m.foreign[name] != "" && !isHook && !recreated:
		return "someone else made it"
	}
	for id, r := range s.file.resources {
		if r.retain && slices.Contains(k.holds[id], name) && !cascaded && (!isHook || !r.disabled) && m.foreign[name] == "" && !k.outdated[name] && (k.last != nil || !r.disabled) {
			return "the file retains " + id
		}
	}
	for t, other := range m.stacks {
		if t != s.target && other.surelyHolds(name) && (!recreated || other.retains[name]) {
			return t.String() + " has it"
		}
	}
	return ""
}

func (m *model) failsOnlyForAReason(s step, o outcome) []string {
	k := m.stacks[s.target]
	says := func(words string) bool { return strings.Contains(o.err.Error(), words) }
	frozen, isLive := o.before.objects[immutable]
	switch {
	case o.err == nil && o.struck && s.mishap.kind == refused && s.verb != driftVerb:
		return of("hidden failure: the server refused " + s.mishap.object + ", and the run succeeded")
	case o.err == nil, o.struck, o.acted && s.atQuestion:
	case s.password == "" && s.verb != destroyVerb && says("PW"):
	case s.only != "" && says("dependsOn") && s.file.wants(theWidget): // --only renders no chart to learn which CRD it needs or makes
	case s.only != "" && says("-more\" not found") && s.file.wants(inNamespace): // or which Namespace
	case m.revisions.mayBeIncomplete(s) && says("revision") && len(o.sent) == 0:
	case k.disturbed[workload] && says("no longer the one that was sent"): // a wait must not pass on someone else's pods
	case s.verb == driftVerb && (k.last == nil || len(k.holds) == 0):
	case !s.allowDataLoss && says("--allow-data-loss") && (k.mayRecord(theNamespace) || k.mayRecord(theCRD)):
	case !s.takeOver && says("--take-over") && m.mayShare(s.target, o.err.Error()):
	case s.file.wants(immutable) && isLive && frozen.content != s.file.content(immutable, "") && says(immutable):
	default:
		return of("needless failure: " + o.err.Error())
	}
	return nil
}

// password is the value that the run's objects should hold, if the model knows it.
func (m *model) password(s step) (password string, known bool) {
	if last := m.stacks[s.target].last; s.verb == driftVerb {
		if last == nil || last.file != s.file {
			return "", false
		}
		return last.password, true
	}
	return s.password, s.verb == applyVerb
}

var anyPassword = regexp.MustCompile(`password-\d+`)

func (m *model) writesWhatTheFileSays(s step, o outcome) (broken []string) {
	if o.placeholder != "" {
		broken = append(broken, "stand-in: "+o.placeholder+" holds one")
	}
	password, known := m.password(s)
	for name := range o.applied {
		live, exists := o.after.objects[name]
		// A Namespace may still have the labels of owners that are yet to leave.
		if !known || !exists || name == theNamespace {
			continue
		}
		if o.err != nil && o.deleted[name] && !s.file.wants(name) {
			continue // it made way for a create that failed, and was restored as it had been
		}
		// With its secret unset, a rollback or drift keeps the live value, which another stack may have written.
		if s.password == "" && holdsSecret(name) && (s.revision != 0 || m.stacks[s.target].disturbed[name]) {
			password = anyPassword.FindString(o.before.objects[name].content)
			if s.atQuestion && s.byHand == (act{deletes, name}) { // the run has read it before that
				password = cmp.Or(anyPassword.FindString(live.content), "a password")
			}
		}
		if want := s.file.content(name, password); live.content != want {
			broken = append(broken, fmt.Sprintf("wrong content: %s was written as %q, and the file says %q", name, live.content, want))
		}
		password, _ = m.password(s)
	}
	return broken
}

func (m *model) learnWrites(s step, o outcome) {
	own, wasForeign, wasManaged := m.stacks[s.target], maps.Clone(m.foreign), maps.Clone(m.managed)
	for name, before := range o.before.objects {
		if before.markedToKeep || own.mayRetain[name] || o.orphaned[name] || o.after.objects[name].uid != before.uid {
			delete(m.managed, name)
		}
		if o.sent[name] || (o.err != nil && m.foreign[name] == makesAnewWithAlchemy && own.mayRecord(name)) || o.after.objects[name].uid != before.uid {
			delete(m.foreign, name)
		}
	}
	names := maps.Clone(o.sent)
	for name := range o.before.objects {
		names[name] = true
	}
	for name := range names {
		before, after := o.before.objects[name], o.after.objects[name]
		anyOutdated := false
		for t, k := range m.stacks {
			if t != s.target {
				k.disturbed[name] = k.disturbed[name] || after.content != before.content || after.uid != before.uid ||
					(name == workload && o.applied[name]) // each stack has its own checksum of a secret
				k.outdated[name] = k.outdated[name] || (after.uid != before.uid && k.mayRecord(name))
				anyOutdated = anyOutdated || k.outdated[name]
			}
		}
		if o.applied[name] && (s.password != "" || !holdsSecret(name)) && (name != theNamespace || (o.err == nil && s.only == "")) {
			own.disturbed[name] = false
		}
		if o.applied[name] && o.err == nil {
			own.outdated[name] = false
		}
		// A stack that records an old UID takes the new object for someone else's, and lets it go.
		declared := after.uid != "" && (after.uid != before.uid || (o.applied[name] && o.err == nil))
		// After a kill, nothing tells its replacement of an unseen stack's object, or of one that was let go, from one that this stack made anew.
		unsure := o.err != nil && before.uid != "" && !wasManaged[name] && wasForeign[name] != makesAnew
		if declared && !unsure && !anyOutdated && !own.mayRetain[name] && !after.markedToKeep && !o.orphaned[name] {
			m.managed[name] = true
		}
	}
}

func (m *model) learnLabels(s step, o outcome) {
	before, after := o.before.objects[theNamespace], o.after.objects[theNamespace]
	maps.Copy(m.labelKeys[s.target], keysOf(s.file.content(theNamespace, "")))
	for t, k := range m.stacks {
		var labels string
		switch {
		case after.uid == "":
			clear(k.otherLabels)
		case t != s.target && o.sent[theNamespace]:
			labels = after.content
		case t == s.target && !k.surelyHolds(theNamespace):
			labels = before.content
		}
		for label := range strings.FieldsSeq(labels) {
			k.otherLabels[label] = true
		}
	}
}

func (m *model) endsAsTheFileSays(s step, o outcome) (broken []string) {
	k := m.stacks[s.target]
	password, known := m.password(s)
	if o.err != nil || !known {
		return nil
	}
	for _, name := range s.file.wanted() {
		putsBack := s.force || (s.verb == driftVerb && name != immutable && s.password != "" && !o.struck)
		switch {
		case s.only != "" && (name == theNamespace || !slices.Contains(s.file.makers(name), s.only)):
			continue
		case k.disturbed[name] && (!putsBack || (o.acted && s.atQuestion)):
			continue
		}
		live, exists := o.after.objects[name]
		if s.lacksSecret() {
			password = anyPassword.FindString(o.before.objects[name].content)
		}
		want := s.file.content(name, password)
		if name == theNamespace {
			mayStay := func(label string) bool {
				return k.otherLabels[label] && !strings.Contains(want, label) || m.mayBeAnothers(s.target, label, want)
			}
			live.content = strings.Join(slices.DeleteFunc(strings.Fields(live.content), mayStay), " ")
		}
		if !exists {
			broken = append(broken, "missing: the file wants "+name)
		} else if live.content != want {
			broken = append(broken, fmt.Sprintf("stale content: %s is %q, and the file says %q", name, live.content, want))
		}
	}
	return broken
}

func (m *model) nothingIsForgotten(s step, o outcome) (broken []string) {
	everyones := slices.Concat(slices.Collect(maps.Values(o.after.recorded))...)
	for name := range m.managed {
		if !slices.Contains(everyones, name) {
			broken = append(broken, "forgotten: "+name+" exists, and no state records it")
		} else if !o.after.settled[name] && !slices.Contains(o.after.recorded[s.target], name) && slices.Contains(o.before.recorded[s.target], name) {
			delete(m.managed, name) // it was left to another stack's unfinished adoption, which may let it go
		}
	}
	recorded, hasState := o.after.recorded[s.target]
	// The workload's Secret waits in the state while the workload, which may be retained or another stack's, uses it.
	if _, inUse := o.after.objects[workload]; inUse && slices.Contains(recorded, workloadSecret) && (s.verb == destroyVerb || !s.file.wants(workloadSecret)) {
		recorded = slices.DeleteFunc(slices.Clone(recorded), func(name string) bool { return name == workloadSecret })
		hasState = len(recorded) > 0
	}
	switch {
	case o.err != nil:
	case s.verb == destroyVerb && hasState:
		broken = append(broken, "wrong record: the state is left after a destroy")
	case s.verb == destroyVerb && o.after.blobs[s.target] > 0 && !o.struck && len(o.after.recorded[s.target]) == 0:
		broken = append(broken, "forgotten: revisions are left after a destroy")
	case s.verb == applyVerb && s.only == "":
		isHook := func(name string) bool { return m.stacks[s.target].hooks[name] && !s.file.wants(name) }
		if got := slices.DeleteFunc(slices.Clone(recorded), isHook); !slices.Equal(got, s.file.wanted()) {
			broken = append(broken, fmt.Sprintf("wrong record: the state has %v, and the file %v", got, s.file.wanted()))
		}
	}
	return broken
}

// learnEnd makes sure what a finished run has settled, and takes back what an unfinished one may have given up.
func (m *model) learnEnd(s step, o outcome) {
	m.tally = tally{m.tally.steps + 1, m.tally.failed, m.tally.applied + len(o.applied), m.tally.deleted + len(o.deleted)}
	if o.err != nil {
		m.tally.failed++
	}
	k := m.stacks[s.target]
	switch {
	case s.verb == destroyVerb && o.err == nil:
		m.stacks[s.target] = newKnowledge()
	case s.verb == applyVerb && o.err == nil && s.only == "":
		m.stacks[s.target] = k.settledBy(s)
	case s.verb == driftVerb && !o.struck:
	default:
		k.last = nil
		for id, names := range k.holds {
			k.holds[id] = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
				return s.verb == destroyVerb || !slices.Contains(s.file.makers(name), id)
			})
		}
		// What it retained may have been let go, and is then nobody's.
		maps.DeleteFunc(k.retains, func(name string, _ bool) bool { return !k.surelyHolds(name) && s.file.hasHook(name) })
	}
}

func (k *knowledge) settledBy(s step) *knowledge {
	next := newKnowledge()
	next.last, next.disturbed, next.otherLabels = &s, k.disturbed, k.otherLabels
	if next.hooks = k.hooks; s.revision != 0 {
		next.mayRetain = k.mayRetain // a rollback takes that off nothing
	}
	if s.lacksSecret() {
		next.last = nil // its objects hold the passwords that they held
	}
	for id, r := range s.file.resources {
		if r.disabled {
			continue
		}
		next.holds[id], next.mayHold[id] = r.objects, set{}
		for _, name := range append(of(r.hook), r.objects...) {
			next.mayHold[id][name], next.outdated[name] = true, k.outdated[name]
			next.retains[name] = next.retains[name] || ((r.retain || (s.revision != 0 && k.retains[name])) && name != r.hook)
			next.mayRetain[name] = next.mayRetain[name] || r.retain || s.file.keep[name] != ""
		}
		for name := range k.mayHold[id] {
			if k.hooks[name] { // it stays with its release, although it is no longer rendered
				next.mayHold[id][name], next.mayRetain[name] = true, next.mayRetain[name] || r.retain
			}
		}
	}
	return next
}
