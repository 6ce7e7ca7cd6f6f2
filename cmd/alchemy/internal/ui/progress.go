package ui

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/alchemy/alchemy/applier"
)

const (
	frameTime = 100 * time.Millisecond
	// maxRows is the most running resources that are shown at once.
	maxRows = 10
	// maxListed is the largest run in which each finished resource leaves a line on a terminal.
	maxListed = 50
)

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// Follower shows a run's events on standard error: live on a terminal, and as plain lines elsewhere.
type Follower struct {
	term       *Terminal
	stop, idle chan struct{}

	mu      sync.Mutex
	running map[string]*work
	// ended has the event that closed each resource's work.
	ended                map[string]applier.EventType
	total, failed, frame int
	began                time.Time
}

// work is a resource that has started.
type work struct {
	id, status string
	began      time.Time
}

// Follow returns a Follower. On a terminal it draws live progress until it is closed.
func (t *Terminal) Follow() *Follower {
	f := &Follower{
		term: t, stop: make(chan struct{}), idle: make(chan struct{}),
		running: map[string]*work{}, ended: map[string]applier.EventType{}, began: time.Now(),
	}
	go f.animate()
	return f
}

// Begin starts the count and the clock, for changes that were approved.
func (f *Follower) Begin(changes *applier.Changes) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.total, f.failed, f.began = 0, 0, time.Now()
	clear(f.ended) // a rollback may follow a failed apply
	for _, r := range changes.Resources {
		if r.Action != applier.None {
			f.total++
		}
	}
	f.term.aside(func(p *page) { p.line(0) })
}

// Close takes the live progress off the screen.
func (f *Follower) Close() {
	close(f.stop)
	<-f.idle
	f.term.aside(func(*page) {})
}

// Event shows one event.
func (f *Follower) Event(e applier.Event) {
	about := ""
	if e.Resource != "" {
		about = e.Resource + ": "
	}
	switch {
	case e.Type == applier.EventWarning:
		f.term.Warn(about + e.Message)
	case e.Type == applier.EventTrace:
		f.term.Trace(about + e.Message)
	case e.Type == applier.EventCluster:
		f.term.aside(func(p *page) { p.line(0, bold("Cluster: "), plain(e.Message)) })
	case f.term.err.size != nil && f.track(e):
	case e.Type == applier.EventObject || e.Type == applier.EventProgress:
		f.term.Progress(about + e.Message)
	case e.Type != applier.EventStarted: // the ending gives the reasons
		f.term.Progress(about + string(e.Type))
	}
}

// track takes an event into the live view, and reports whether that shows all of it.
func (f *Follower) track(e applier.Event) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	w := f.running[e.Resource]
	switch e.Type {
	case applier.EventStarted:
		f.running[e.Resource] = &work{id: e.Resource, status: e.Message, began: time.Now()}
	case applier.EventDone, applier.EventFailed, applier.EventSkipped:
		_, again := f.ended[e.Resource]
		delete(f.running, e.Resource)
		f.ended[e.Resource] = e.Type
		if e.Type == applier.EventFailed {
			f.failed++
		}
		if max(f.total, len(f.ended)) <= maxListed && (!again || e.Type == applier.EventFailed) {
			f.term.aside(func(p *page) { p.ended(e, w) })
		}
	default:
		if w == nil {
			return false
		}
		var more bool
		w.status, _, more = strings.Cut(e.Message, "\n")
		return !more
	}
	return true
}

func (p *page) ended(e applier.Event, w *work) {
	switch {
	case e.Type == applier.EventFailed:
		p.line(0, red("✗ "), plain(e.Resource), red(" failed"))
	case e.Type == applier.EventSkipped || w == nil:
		p.line(0, dim("- "+e.Resource+" "+string(e.Type)))
	default:
		p.line(0, green("✓ "), plain(e.Resource), dim(" "+seconds(time.Since(w.began))))
	}
}

func (f *Follower) animate() {
	defer close(f.idle)
	if f.term.err.size == nil {
		return
	}
	frames := time.NewTicker(frameTime)
	defer frames.Stop()
	for {
		select {
		case <-f.stop:
			return
		case now := <-frames.C:
			f.term.redraw(f.view(now))
		}
	}
}

// view is the live lines: the resources that have run longest, and the count.
func (f *Follower) view(now time.Time) [][]span {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.running) == 0 {
		return nil
	}
	f.frame++
	_, height := f.term.err.size()
	shown := slices.SortedFunc(maps.Values(f.running), func(a, b *work) int {
		return cmp.Or(a.began.Compare(b.began), cmp.Compare(a.id, b.id))
	})
	shown = shown[:max(min(len(shown), maxRows, height-2), 0)]
	var lines [][]span
	for _, w := range shown {
		lines = append(lines, []span{
			cyan(string(spinner[f.frame%len(spinner)]) + " "), plain(w.id), dim(" " + seconds(now.Sub(w.began)) + " "), plain(w.status),
		})
	}
	total := cmp.Or(f.total, len(f.ended)+len(f.running)) // a run that only waits has no count
	return append(lines, []span{
		dim(fmt.Sprintf("%d of %d finished", min(len(f.ended), total), total)),
		red(when(f.failed > 0, fmt.Sprintf(", %d failed", f.failed))),
		dim(fmt.Sprintf(", %d running, %s", len(f.running), seconds(now.Sub(f.began)))),
	})
}

// redraw replaces the live lines.
func (t *Terminal) redraw(lines [][]span) {
	width, _ := t.err.size()
	p := page{colour: t.err.colour}
	for _, line := range lines {
		p.line(0, clip(line, width-1)...)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	frame := t.erase()
	if len(lines) > 0 {
		// Wrapping is switched off, since tabs and wide characters can still reach past the edge.
		// The cursor goes back to the top, which it still marks after a resize has reflowed the lines.
		frame += fmt.Sprintf("\x1b[?7l%s\x1b[?7h\x1b[%dA", p.String(), len(lines))
	}
	t.drawn = len(lines) > 0
	_, _ = io.WriteString(t.err, frame)
}

// clip cuts a line to a number of characters.
func clip(line []span, room int) []span {
	width := 0
	for _, s := range line {
		width += s.width()
	}
	for i, s := range line {
		if width > room && s.width() >= room {
			kept := []rune(escapeLine(s.text))[:max(room-1, 0)]
			return append(line[:i:i], span{s.code, string(kept) + "…"})
		}
		width, room = width-s.width(), room-s.width()
	}
	return line
}

func seconds(d time.Duration) string {
	if d < time.Minute {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}
