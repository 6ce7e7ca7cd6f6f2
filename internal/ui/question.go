package ui

import (
	"bufio"
	"context"
	"errors"
	"os"
	"strings"
)

var (
	errNoTerminal = errors.New("nothing was changed, as there is no terminal to ask on: pass --yes to go ahead")
	errDeclined   = errors.New("nothing was changed, as the answer was not yes")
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
	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(t.in).ReadString('\n')
		answers <- answer
	}()
	var answer string
	select {
	case answer = <-answers:
	case <-ctx.Done():
	}
	if !strings.HasSuffix(answer, "\n") {
		t.aside(func(p *page) { p.line(0) })
	}
	if word := strings.ToLower(strings.TrimSpace(answer)); word == "y" || word == "yes" {
		return nil
	}
	return errDeclined
}
