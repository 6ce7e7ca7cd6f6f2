package applier_test

import (
	"fmt"
	"strings"
)

// keysOf has the keys of a Namespace's labels, given in the form of contentOf.
func keysOf(labels string) set {
	keys := set{}
	for label := range strings.FieldsSeq(labels) {
		key, _, _ := strings.Cut(label, "=")
		keys[key] = true
	}
	return keys
}

// mayShare reports whether a refusal names an object that another target may record.
func (m *model) mayShare(own target, refusal string) bool {
	for t, k := range m.stacks {
		for _, names := range k.mayHold {
			for name := range names {
				if t != own && (strings.Contains(refusal, "/"+name) || name == theNamespace && strings.Contains(refusal, "Namespace")) {
					return true
				}
			}
		}
	}
	return false
}

// mayBeAnothers reports whether a label that the target does not want may stay, since another target has sent its key.
func (m *model) mayBeAnothers(own target, label, wanted string) bool {
	key, _, _ := strings.Cut(label, "=")
	for t, keys := range m.labelKeys {
		if t != own && keys[key] && !keysOf(wanted)[key] {
			return true
		}
	}
	return false
}

func (m *model) overwritesNoOtherStack(s step, o outcome) (broken []string) {
	for t, other := range m.stacks {
		if t == s.target || other.last == nil || (o.acted && s.atQuestion) {
			continue
		}
		for _, name := range other.last.file.wanted() {
			before, after, theirs := o.before.objects[name], o.after.objects[name], other.last.file.content(name, other.last.password)
			switch {
			case before.uid == "" || after.uid == "" || after.content == before.content:
			case name == theNamespace:
				for key := range keysOf(theirs) {
					if keysOf(before.content)[key] && !keysOf(after.content)[key] {
						broken = append(broken, fmt.Sprintf("overwritten: the label %s of %s was removed", key, t))
					}
				}
			case !s.takeOver && after.content != theirs:
				broken = append(broken, fmt.Sprintf("overwritten: %s is now %q, and %s has it as %q", name, after.content, t, theirs))
			}
		}
	}
	return broken
}
