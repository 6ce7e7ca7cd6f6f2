// Package ui renders Alchemy's output. Results go to standard output;
// progress, warnings and errors go to standard error. All text is escaped on its way there.
package ui

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"
)

// Terminal is the user's three streams. Its methods may be called from several goroutines.
type Terminal struct {
	in    io.Reader
	began time.Time

	mu       sync.Mutex
	out, err stream
	// drawn is set while live progress is on the screen, from the cursor down.
	drawn bool
	// writeErr is the first failure to write a result.
	writeErr error
	warned   map[string]bool

	// stage is set for the terminal of one of several stages, and stageCount is then how many there are.
	stage      *Stage
	stageCount int
	// asking is held while one of this terminal's stages asks a question.
	asking sync.Mutex
}

// stream is an output, and what it can show.
type stream struct {
	io.Writer
	// size is nil unless the stream is a terminal that can be redrawn.
	size   func() (width, height int)
	colour bool
}

// New returns a Terminal that uses colour and live progress on those streams that can show them.
func New(in io.Reader, out, err io.Writer) *Terminal {
	return &Terminal{in: in, began: time.Now(), out: newStream(out), err: newStream(err), warned: map[string]bool{}}
}

func newStream(w io.Writer) stream {
	file, ok := w.(*os.File)
	if !ok || !isTerminal(file) || os.Getenv("TERM") == "dumb" || !enableEscapes(file) {
		return stream{Writer: w}
	}
	size := func() (int, int) {
		width, height, _ := term.GetSize(int(file.Fd()))
		return cmp.Or(width, 80), cmp.Or(height, 24)
	}
	return stream{Writer: w, size: size, colour: os.Getenv("NO_COLOR") == ""}
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// result draws a page on standard output.
func (t *Terminal) result(draw func(*page)) {
	p := page{colour: t.out.colour}
	draw(&p)
	_, _ = t.Write(p.Bytes()) // Err reports a failure
}

// aside draws a page on standard error.
func (t *Terminal) aside(draw func(*page)) {
	p := page{colour: t.err.colour}
	draw(&p)
	t.mu.Lock()
	defer t.mu.Unlock()
	_, _ = io.WriteString(t.err, t.erase()+p.String())
}

// erase returns the codes that take the live progress off the screen. The caller holds mu.
func (t *Terminal) erase() string {
	if !t.drawn {
		return ""
	}
	t.drawn = false
	return "\r\x1b[J"
}

// Abandon takes the live progress off the screen just before an exit, and holds
// back all further output. It does not wait for a write that is stuck.
func (t *Terminal) Abandon() {
	if t.mu.TryLock() {
		_, _ = io.WriteString(t.err, t.erase())
	}
}

// Write puts data on standard output as it is. It is for formats that do their own escaping.
func (t *Terminal) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.drawn {
		_, _ = io.WriteString(t.err, t.erase())
	}
	n, err := t.out.Write(data)
	t.writeErr = cmp.Or(t.writeErr, err)
	return n, err
}

// Err returns the first failure to write to standard output.
func (t *Terminal) Err() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.writeErr
}

// Print puts text on standard output, and ends the line.
func (t *Terminal) Print(text string) {
	t.result(func(p *page) { p.text(0, plain(""), plain(text)) })
}

// Progress says on standard error what is going on.
func (t *Terminal) Progress(message string) {
	t.aside(func(p *page) { p.text(0, plain(""), plain(message)) })
}

// Trace puts a line of --verbose on standard error, after the time since the command started.
func (t *Terminal) Trace(message string) {
	t.aside(func(p *page) { p.line(0, dim(fmt.Sprintf("[%7.3fs] ", time.Since(t.began).Seconds())), plain(message)) })
}

// Note gives, on standard error, a fact that needs no action.
func (t *Terminal) Note(message string) {
	t.aside(func(p *page) { p.text(0, cyan("note: "), plain(message)) })
}

// Warn shows a warning on standard error, unless it was shown before.
func (t *Terminal) Warn(message string) {
	t.mu.Lock()
	repeated := t.warned[message]
	t.warned[message] = true
	t.mu.Unlock()
	if !repeated {
		t.aside(func(p *page) { p.text(0, yellow("warning: "), plain(message)) })
	}
}

// Error shows on standard error why a command failed.
func (t *Terminal) Error(err error) {
	t.aside(func(p *page) { p.text(0, red("error: "), plain(err.Error())) })
}

// Diagnostic shows on standard error a mistake in the user's files. Its first line starts
// with the place, where an editor can find it, and the others quote the source.
func (t *Terminal) Diagnostic(err error) {
	heading, detail, more := strings.Cut(err.Error(), "\n")
	place, message, placed := strings.Cut(heading, ": ")
	t.aside(func(p *page) {
		if placed {
			p.line(0, bold(place+": "), red(message))
		} else {
			p.line(0, red(heading))
		}
		if more {
			p.text(0, plain(""), plain(detail))
		}
	})
}
