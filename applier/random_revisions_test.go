package applier_test

import "slices"

// revisions has the full applies that each target has recorded, the newest last.
type revisions map[target][]recordedApply

type recordedApply struct {
	number int
	file   *stackFile
	// doubtful means that a fault may have kept it from being stored, or that a destroy has begun since.
	doubtful bool
}

// lacksSecret reports whether the step is a rollback that must keep the live passwords.
func (s step) lacksSecret() bool { return s.revision != 0 && s.password == "" }

// resolve fills in what the generator cannot know. last is the target's last run, if that settled all of it.
func (r revisions) resolve(s step, last *step) step {
	if applies := r[s.target]; s.back > 0 && len(applies) > 0 {
		to := applies[max(0, len(applies)-s.back)]
		s.revision, s.file = to.number, to.file
	}
	if s.verb == driftVerb && last != nil {
		s.file, s.password = last.file, when(s.password != "", last.password)
	}
	return s
}

func (r revisions) mayBeIncomplete(s step) bool {
	return slices.ContainsFunc(r[s.target], func(a recordedApply) bool { return a.number == s.revision && a.doubtful })
}

func (r revisions) learn(s step, o outcome) {
	applies, newest := r[s.target], o.after.revisions[s.target]
	for i := range applies {
		applies[i].doubtful = applies[i].doubtful || s.verb == destroyVerb
	}
	if newest > o.before.revisions[s.target] && s.only == "" && s.revision == 0 {
		applies = append(applies, recordedApply{newest, s.file, o.struck && o.err != nil})
	}
	// Ten are kept. A rollback records one more, and is then run again.
	r[s.target] = slices.DeleteFunc(applies, func(a recordedApply) bool { return a.number > newest || a.number < newest-7 })
}
