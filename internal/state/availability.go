package state

import (
	"bytes"
	"slices"
)

// Availability is what was seen of the pods of one template. It is empty if nothing is known.
type Availability string

// Available is final: pods that fail later do not change it.
const (
	Available      Availability = "available"
	NeverAvailable Availability = "never"
)

// Span is the revisions of a stack in which a workload had one pod template. It lasts until the next Span.
type Span struct {
	Since int `json:"since"`
	// Template is a keyed hash. Only a span that may yet be seen available needs one.
	Template []byte       `json:"template,omitempty"`
	Seen     Availability `json:"seen,omitempty"`
}

// Spans are one workload's, the newest last. Their methods return a copy.
type Spans []Span

// See records what was seen of a template.
func (s Spans) See(template []byte, seen Availability) Spans {
	s = slices.Clone(s)
	for i, span := range s {
		switch {
		case span.Seen == Available || !bytes.Equal(span.Template, template):
		case seen == Available:
			s[i] = Span{Since: span.Since, Seen: seen}
		case i == len(s)-1:
			s[i].Seen = seen
		}
	}
	// A healthy workload needs no more than two, however often it changes.
	return slices.CompactFunc(s, func(a, b Span) bool { return a.Seen == Available && b.Seen == Available })
}

// Begin records that the latest revision has a new template, and drops the spans of revisions that are no longer kept.
func (s Spans) Begin(template []byte, h History) Spans {
	if h.Latest() == nil {
		return nil
	}
	s = append(slices.Clone(s), Span{Since: h.Last, Template: template})
	for len(s) > 1 && s[1].Since <= h.Revisions[0].Number {
		s = s[1:]
	}
	return s
}

func (s Spans) at(revision int) Availability {
	for _, span := range slices.Backward(s) {
		if span.Since <= revision {
			return span.Seen
		}
	}
	return ""
}

// NeverWorked reports whether the workload was seen never to become available in that revision, and was available in an older one that is kept.
func (s Spans) NeverWorked(revision int, h History) bool {
	return s.at(revision) == NeverAvailable &&
		slices.ContainsFunc(h.Revisions, func(older Revision) bool { return older.Number < revision && s.at(older.Number) == Available })
}
