package state

import (
	"slices"
	"strconv"
	"strings"
	"testing"
)

// historyOf reads revisions such as "deployed", "failed>1" for a rollback to 1, and "deployed!" for one that was rolled back from.
func historyOf(keep int, text string) History {
	h := History{Keep: keep}
	for word := range strings.FieldsSeq(text) {
		word, rolledBack := strings.CutSuffix(word, "!")
		status, target, _ := strings.Cut(word, ">")
		to, _ := strconv.Atoi(target)
		h.Last++
		h.Revisions = append(h.Revisions, Revision{Number: h.Last, Status: Status(status), RollbackTo: to, RolledBack: rolledBack})
	}
	return h
}

func TestRollbackTarget(t *testing.T) {
	for text, want := range map[string]int{
		"":                                     0,
		"deployed":                             0,
		"failed failed":                        0,
		"deployed deployed":                    1,
		"deployed deployed failed interrupted": 2,
		"deployed deployed! deployed>1":        1,
		"deployed deployed deployed! failed>1": 1,
		"deployed deployed! interrupted>1":     1,
		"deployed deployed! deployed>1 failed": 3,
		"failed deployed! deployed>1":          0,
	} {
		got := 0
		if candidates := historyOf(10, text).RollbackCandidates(); len(candidates) > 0 {
			got = candidates[0].Number
		}
		if got != want {
			t.Errorf("%q: the target is %d, want %d", text, got, want)
		}
	}
}

func TestTrimmed(t *testing.T) {
	for _, c := range []struct {
		keep int
		text string
		want []int
	}{
		{2, "deployed deployed deployed", []int{2, 3}},
		{2, "deployed failed failed failed", []int{1, 4}},
		{1, "deployed interrupted", []int{1, 2}},
		{1, "deployed deployed", []int{2}},
		{2, "deployed deployed deployed! failed>1", []int{1, 3, 4}},
		{0, "deployed failed", nil},
	} {
		var got []int
		for _, r := range historyOf(c.keep, c.text).Trimmed().Revisions {
			got = append(got, r.Number)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%d of %q: kept %v, want %v", c.keep, c.text, got, c.want)
		}
	}
}
