package ui

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"strings"
)

var (
	errNoTerminal = errors.New("nothing was changed, because there is no terminal to ask on: pass --yes to approve the changes")
	errDeclined   = errors.New("nothing was changed, because the answer was not yes")
)

// Confirm asks a question, and returns nil only if someone at a terminal answers yes.
func (t *Terminal) Confirm(ctx context.Context, question string) error {
	if !t.CanAsk() {
		return errNoTerminal
	}
	if t.stage != nil {
		return t.stage.confirm(ctx, question)
	}
	return t.ask(ctx, question)
}

// CanAsk reports whether someone is at a terminal to answer.
func (t *Terminal) CanAsk() bool {
	file, ok := t.in.(*os.File)
	return ok && isTerminal(file)
}

func (t *Terminal) ask(ctx context.Context, question string) error {
	t.aside(func(p *page) {
		p.line(0)
		p.line(0, bold(question), plain(" [y/N] "))
		p.Truncate(p.Len() - 1) // the answer ends the line
	})
	answer := t.readLine(ctx)
	if !strings.HasSuffix(answer, "\n") {
		t.aside(func(p *page) { p.line(0) })
	}
	if word := strings.ToLower(strings.TrimSpace(answer)); word == "y" || word == "yes" {
		return nil
	}
	return errDeclined
}

// Prompt asks someone at a terminal for a line of text. All other output waits for the answer.
func (t *Terminal) Prompt(ctx context.Context, question string) (string, error) {
	if !t.CanAsk() {
		return "", errors.New("there is no terminal to ask on")
	}
	p := page{colour: t.err.colour}
	p.line(0, bold(question), plain(" "))
	t.mu.Lock()
	defer t.mu.Unlock()
	_, _ = io.WriteString(t.err, t.erase()+strings.TrimSuffix(p.String(), "\n"))
	if answer := strings.TrimSpace(t.readLine(ctx)); answer != "" {
		return answer, nil
	}
	return "", cmp.Or(context.Cause(ctx), errors.New("the answer was empty"))
}

// readLine returns a line of input with its newline, or nothing if ctx ends first.
func (t *Terminal) readLine(ctx context.Context) string {
	lines := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(t.in).ReadString('\n')
		lines <- line
	}()
	select {
	case line := <-lines:
		return line
	case <-ctx.Done():
		return ""
	}
}
