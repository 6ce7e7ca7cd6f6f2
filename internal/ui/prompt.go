package ui

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"strings"
)

// Prompt asks someone at a terminal for a line of text. All other output waits for the answer.
func (t *Terminal) Prompt(ctx context.Context, question string) (string, error) {
	if file, ok := t.in.(*os.File); !ok || !isTerminal(file) {
		return "", errors.New("there is no terminal to ask on")
	}
	p := page{colour: t.err.colour}
	p.line(0, bold(question), plain(" "))
	t.mu.Lock()
	defer t.mu.Unlock()
	_, _ = io.WriteString(t.err, t.erase()+strings.TrimSuffix(p.String(), "\n"))
	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(t.in).ReadString('\n')
		answers <- strings.TrimSpace(answer)
	}()
	select {
	case answer := <-answers:
		if answer == "" {
			return "", errors.New("the answer was empty")
		}
		return answer, nil
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}
