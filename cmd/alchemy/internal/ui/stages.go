package ui

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/cmd/alchemy/internal/review"
)

// Stage is the terminal of one of several stages that run side by side. It puts the stage's
// name before each row, and buffers its results until Flush, so that they stay together.
type Stage struct {
	*Terminal
	whole *Terminal
	label string

	mu   sync.Mutex
	held bytes.Buffer
}

// Stages returns a terminal for each label. With unlabelled, results are left as they are, as JSON and markdown must be.
func (t *Terminal) Stages(labels []string, unlabelled bool) []*Stage {
	width := 0
	for _, label := range labels {
		width = max(width, plain(label).width())
	}
	stages := make([]*Stage, len(labels))
	for i, label := range labels {
		s := &Stage{whole: t, label: label + strings.Repeat(" ", width-plain(label).width()) + " |"}
		out := stream{colour: t.out.colour, Writer: writerFunc(func(text []byte) {
			if !unlabelled {
				text = s.labelled(text, t.out.colour)
			}
			s.mu.Lock()
			defer s.mu.Unlock()
			s.held.Write(text)
		})}
		err := stream{colour: t.err.colour, Writer: writerFunc(func(text []byte) {
			t.aside(func(p *page) { p.Write(s.labelled(text, p.colour)) })
		})}
		s.Terminal = &Terminal{in: t.in, began: t.began, out: out, err: err, warned: map[string]bool{}, stage: s, stageCount: len(labels)}
		stages[i] = s
	}
	return stages
}

type writerFunc func([]byte)

func (f writerFunc) Write(text []byte) (int, error) {
	f(text)
	return len(text), nil
}

// labelled takes text that has been escaped already.
func (s *Stage) labelled(text []byte, colour bool) []byte {
	label := page{colour: colour}
	label.line(0, cyan(s.label))
	var rows []byte
	for line := range bytes.Lines(text) {
		if rows = append(rows, bytes.TrimSuffix(label.Bytes(), []byte("\n"))...); len(line) > 1 {
			rows = append(rows, ' ')
		}
		rows = append(rows, line...)
	}
	return rows
}

// Take returns the buffered results, and clears the buffer.
func (s *Stage) Take() []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.held.Reset()
	return bytes.Clone(s.held.Bytes())
}

// Flush shows the buffered results.
func (s *Stage) Flush() { _, _ = s.whole.Write(s.Take()) } // Err reports a failure

// confirm asks the question when no other stage is asking.
func (s *Stage) confirm(ctx context.Context, question string) error {
	s.whole.asking.Lock()
	defer s.whole.asking.Unlock()
	return s.whole.Confirm(ctx, question)
}

// StagePlans shows the changes of several stages, and those that several have in common once.
func (t *Terminal) StagePlans(all []*applier.Changes, v View) {
	const longestLabel = 24
	groups := review.SameChanges(all)
	var labels []string
	for _, group := range groups {
		label := strings.Join(group.Stages, ", ")
		if len(label) > longestLabel && len(group.Stages) > 1 {
			label = fmt.Sprintf("%s +%d", group.Stages[0], len(group.Stages)-1)
		}
		labels = append(labels, label)
	}
	for i, s := range t.Stages(labels, v.Markdown) {
		if i > 0 && !v.Aside {
			t.Print("")
		}
		s.Plan(groups[i].Changes, v)
	}
}

// StageOutcome is how one stage's part in a command ended.
type StageOutcome struct {
	Stage  string
	Status applier.Status
	// Reason says why it was skipped.
	Reason string
}

// StageOutcomes ends an apply of several stages.
func (t *Terminal) StageOutcomes(outcomes []StageOutcome, v View) {
	rows := [][]span{header("STAGE", "RESULT")}
	for _, o := range outcomes {
		colour := map[applier.Status]style{applier.Done: green, applier.Failed: red, applier.Skipped: yellow}[o.Status]
		rows = append(rows, []span{plain(o.Stage), colour(string(o.Status) + when(o.Reason != "", ": "+o.Reason))})
	}
	draw := t.result
	if v.Aside {
		draw = t.aside
	}
	draw(func(p *page) {
		p.line(0)
		p.table(0, rows)
	})
}
