package ui

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"io"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestEscape(t *testing.T) {
	for text, want := range map[string]string{
		"plain, é, 日本\tand\nlines": "plain, é, 日本\tand\nlines",
		"\x1b[2Jgone":              `\u001b[2Jgone`,
		"ok\rFAIL\a\x7f":           `ok\u000dFAIL\u0007\u007f`,
		"\u009b31m":                `\u009b31m`,
		"\u202egnp.exe":            `\u202egnp.exe`,
		"\x9b31m":                  "\ufffd31m",
	} {
		if got := Escape(text); got != want {
			t.Errorf("Escape(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestJSONIsSafeAndKeepsItsMeaning(t *testing.T) {
	check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text") + "\u009b\x7f\u202e<&>"
		var out bytes.Buffer
		if err := New(nil, &out, io.Discard).JSON(text); err != nil {
			t.Fatal(err)
		}
		var back string
		if err := json.Unmarshal(out.Bytes(), &back); err != nil || back != text || strings.ContainsFunc(out.String(), isControl) {
			t.Fatalf("%q came out as %q: %v", text, out.String(), err)
		}
	})
}

func TestStreams(t *testing.T) {
	var out, aside bytes.Buffer
	term := New(nil, &out, &aside)
	term.result(func(p *page) {
		p.table(0, [][]span{header("NAME", "STATE", "CAUSE"), {plain("wéb"), plain("ready"), {}}, {plain("worker"), {}, plain("two\nlines")}})
	})
	term.Progress("pulling")
	term.Warn("old API")
	term.Warn("old API")
	term.Error(errors.New("refused\r\nby \x1b[31mthe server"))
	if want := "NAME     STATE   CAUSE\nwéb      ready\nworker           two\\nlines\n"; out.String() != want {
		t.Errorf("standard output is\n%s\nwant\n%s", &out, want)
	}
	if want := "pulling\nwarning: old API\nerror: refused\n       by \\u001b[31mthe server\n"; aside.String() != want {
		t.Errorf("standard error is\n%s\nwant\n%s", &aside, want)
	}
}

func TestAFailedWriteIsRemembered(t *testing.T) {
	reader, writer := io.Pipe()
	reader.Close()
	term := New(nil, writer, io.Discard)
	term.Print("lost")
	if !errors.Is(term.Err(), io.ErrClosedPipe) {
		t.Errorf("Err() = %v", term.Err())
	}
}

func TestOnlyYesIsYes(t *testing.T) {
	for answer, want := range map[string]error{
		"y\n": nil, " YES \r\n": nil, "\n": errDeclined, "": errDeclined, "no\n": errDeclined, "yeah\n": errDeclined,
	} {
		if got := New(strings.NewReader(answer), io.Discard, io.Discard).ask(t.Context(), "Go?"); !errors.Is(got, want) {
			t.Errorf("the answer %q gave %v, want %v", answer, got, want)
		}
	}
}

func TestAPipeCannotAnswer(t *testing.T) {
	if err := New(strings.NewReader("yes\n"), io.Discard, io.Discard).Confirm(t.Context(), "Go?"); !errors.Is(err, errNoTerminal) {
		t.Errorf("got %v", err)
	}
}

func TestAnInterruptEndsTheQuestion(t *testing.T) {
	silence, writer := io.Pipe()
	defer writer.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := New(silence, io.Discard, io.Discard).ask(ctx, "Go?"); !errors.Is(err, errDeclined) {
		t.Errorf("got %v", err)
	}
}

// check runs a property on the same inputs each time.
func check(t *testing.T, property func(*rapid.T)) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, property)
}
