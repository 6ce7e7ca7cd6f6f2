package ui

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/alchemy/alchemy/applier"
)

var (
	eraseCodes = regexp.MustCompile("\x1b\\[([0-9]+)A\r\x1b\\[J")
	otherCodes = regexp.MustCompile("\x1b\\[\\?7[hl]|\x1b\\[[0-9]+A$")
)

// visible plays output as a terminal would, and returns the lines that remain.
func visible(term *Terminal, out *bytes.Buffer) (lines []string) {
	term.mu.Lock()
	defer term.mu.Unlock()
	text := otherCodes.ReplaceAllString(colourCodes.ReplaceAllString(out.String(), ""), "")
	erasures := eraseCodes.FindAllStringSubmatch(text, -1)
	for i, written := range eraseCodes.Split(text, -1) {
		for line := range strings.Lines(written) {
			lines = append(lines, strings.TrimSuffix(line, "\n"))
		}
		if i < len(erasures) {
			up, _ := strconv.Atoi(erasures[i][1])
			lines = lines[:len(lines)-up]
		}
	}
	return lines
}

func creating(n int) *applier.Changes {
	changes := &applier.Changes{}
	for range n {
		changes.Resources = append(changes.Resources, applier.ResourceChange{Action: applier.Create})
	}
	return changes
}

func send(progress *Follower, kind applier.EventType, resource, message string) {
	progress.Event(applier.Event{Type: kind, Resource: resource, Message: message})
}

func nextFrame() {
	time.Sleep(frameTime)
	synctest.Wait()
}

func TestProgressInALog(t *testing.T) {
	var aside bytes.Buffer
	progress := New(nil, io.Discard, &aside).Follow()
	send(progress, applier.EventCluster, "", "prod (https://prod.example)")
	send(progress, applier.EventStarted, "web", "")
	send(progress, applier.EventObject, "web", "created Service shop/web")
	send(progress, applier.EventProgress, "web", "retrying: \x1b[2J")
	send(progress, applier.EventWarning, "web", "old API")
	send(progress, applier.EventFailed, "web", "why")
	send(progress, applier.EventSkipped, "api", "web failed")
	progress.Close()
	want := `Cluster: prod (https://prod.example)
web: created Service shop/web
web: retrying: \u001b[2J
warning: web: old API
web: failed
api: skipped
`
	if aside.String() != want {
		t.Errorf("got\n%s\nwant\n%s", &aside, want)
	}
}

func TestLiveProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		term := screen(&out, 40, 24)
		expect := func(want string) {
			t.Helper()
			if got := strings.Join(visible(term, &out), "\n"); got != want {
				t.Errorf("the screen shows\n%s\nwant\n%s", got, want)
			}
		}
		progress := term.Follow()
		progress.Begin(creating(3))
		send(progress, applier.EventStarted, "db", "")
		send(progress, applier.EventStarted, "web", "")
		send(progress, applier.EventObject, "db", "created Secret db")
		send(progress, applier.EventProgress, "web", "waiting for the address of Service shop/web")
		nextFrame()
		expect("\n⠙ db 0.1s created Secret db\n⠙ web 0.1s waiting for the address of …\n0 of 3 finished, 2 running, 0.1s")

		send(progress, applier.EventDone, "db", "")
		send(progress, applier.EventWarning, "", "old API")
		send(progress, applier.EventProgress, "web", "crashing\nlast log line")
		nextFrame()
		kept := "\n✓ db 0.1s\nwarning: old API\nweb: crashing\nlast log line\n"
		expect(kept + "⠹ web 0.2s crashing\n1 of 3 finished, 1 running, 0.2s")

		send(progress, applier.EventFailed, "web", "why")
		send(progress, applier.EventSkipped, "api", "web failed")
		progress.Close()
		expect(kept + "✗ web failed\n- api skipped")
	})
}

func TestAHugeRunFitsATinyWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const resources, width, height = 10000, 20, 6
		var out bytes.Buffer
		term := screen(&out, width, height)
		progress := term.Follow()
		progress.Begin(creating(resources))
		for i := range resources {
			send(progress, applier.EventStarted, fmt.Sprint("a-rather-long-resource-id-", i), "")
		}
		nextFrame()
		live := visible(term, &out)[1:]
		if len(live) != height-1 {
			t.Errorf("%d live lines in a window of %d", len(live), height)
		}
		for _, line := range live {
			if utf8.RuneCountInString(line) >= width {
				t.Errorf("%q is wider than the window", line)
			}
		}
		result := &applier.Result{Changes: &applier.Changes{}}
		for i := range resources {
			id := fmt.Sprint("a-rather-long-resource-id-", i)
			send(progress, applier.EventFailed, id, "")
			result.Resources = append(result.Resources, applier.Outcome{ID: id, Status: applier.Failed, Reason: id + " is over quota"})
		}
		progress.Close()
		if left := visible(term, &out); len(left) != 1 || out.Len() > 1000 {
			t.Errorf("%d bytes were written, and %d lines are left", out.Len(), len(left))
		}
		term.Stopped("apply", result, errors.New(result.Resources[0].Reason))
		if ending := visible(term, &out); len(ending) > 3*maxReasons || !strings.Contains(out.String(), "and 9970 more") {
			t.Errorf("the ending takes %d lines", len(ending))
		}
	})
}
