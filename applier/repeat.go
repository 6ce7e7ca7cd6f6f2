package applier

import (
	"slices"
	"strings"

	"github.com/alchemy/alchemy/applier/internal/model"
)

// Force and Rotate cause changes in every run, so a job that has them never runs out of changes by itself.
// The state therefore records them after the job's digest, and a run that expects that digest leaves them out.

// forcedFlags spells out what makes a run write resources that are unchanged. It is empty for most.
func forcedFlags(r model.Request) (flags string) {
	if r.Force {
		flags = " --force"
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(r.Rotate))) {
		flags += " --rotate " + id
	}
	return flags
}

// appliedDigest is the digest of the last apply that succeeded, without its flags.
func (s *session) appliedDigest() string {
	digest, _, _ := strings.Cut(s.recorded.AppliedDigest, " ")
	return digest
}

// dropFinishedFlags keeps a repeated job from forcing or rotating a second time.
func (s *session) dropFinishedFlags() {
	if flags := forcedFlags(s.request); flags != "" && s.recorded != nil && s.recorded.AppliedDigest == s.options.Expect+flags {
		s.request.Force, s.request.Rotate = false, nil
	}
}

// digestSalt makes the digest of a new rotation differ from that of the last, which it would otherwise seem to repeat.
func (s *session) digestSalt() []string {
	if flags := forcedFlags(s.request); flags != "" {
		return []string{flags, s.recorded.AppliedDigest}
	}
	return nil
}
