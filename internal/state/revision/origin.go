package revision

import (
	"cmp"
	"context"
	"os/exec"
	"strings"
)

// Commit returns the commit that a folder is checked out at, and whether the work tree differs. It is empty outside git.
func Commit(ctx context.Context, dir string) (commit string, dirty bool) {
	git := exec.CommandContext(ctx, "git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "--no-ahead-behind")
	git.Dir = dir
	output, _ := git.Output() // with no git or no repository there is no commit to record
	for line := range strings.Lines(string(output)) {
		if id, found := strings.CutPrefix(line, "# branch.oid "); found && !strings.HasPrefix(id, "(") {
			commit = strings.TrimSpace(id)
		}
		dirty = dirty || !strings.HasPrefix(line, "#")
	}
	return commit, dirty && commit != ""
}

// JobURL is the page of the CI job that this runs in, or "".
func JobURL(getenv func(string) string) string {
	if run := getenv("GITHUB_RUN_ID"); run != "" {
		return getenv("GITHUB_SERVER_URL") + "/" + getenv("GITHUB_REPOSITORY") + "/actions/runs/" + run
	}
	// GitLab, Buildkite, CircleCI and Jenkins.
	return cmp.Or(getenv("CI_JOB_URL"), getenv("BUILDKITE_BUILD_URL"), getenv("CIRCLE_BUILD_URL"), getenv("BUILD_URL"))
}
