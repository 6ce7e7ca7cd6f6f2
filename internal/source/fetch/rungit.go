package fetch

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// repositoryVariables would point git at the caller's repository, as they do inside a commit hook.
var repositoryVariables = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_NAMESPACE", "GIT_SHALLOW_FILE",
	"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH",
}

// gitSettings run none of the user's hooks, and start nothing in the background.
var gitSettings = []string{"-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false", "-c", "gc.auto=0", "-c", "maintenance.auto=false"}

// RunGit runs the user's git in dir, with env added to the environment, and returns its output.
func RunGit(ctx context.Context, dir string, env []string, arguments ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(repositoryVariables, name)
	})
	var complaint bytes.Buffer
	command := exec.CommandContext(ctx, "git", slices.Concat(gitSettings, arguments)...)
	// Fetches run in parallel, so their prompts would be mixed up. The user's own setting comes later, and wins.
	command.Env = slices.Concat([]string{"GIT_TERMINAL_PROMPT=0"}, inherited, env)
	command.Dir, command.Stderr = dir, &complaint
	// A credential helper or ssh may outlive git, and hold its pipes.
	command.WaitDelay = time.Second
	output, err := command.Output()
	switch {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return string(output), nil
	case ctx.Err() != nil:
		return "", ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return "", errors.New("the git program is not on PATH")
	}
	return "", fmt.Errorf("git: %s", Redact(cmp.Or(strings.TrimSpace(complaint.String()), err.Error())))
}
