package revision

import (
	"context"
	"os"
	"os/exec"
	"regexp"
	"strings"

	"github.com/alchemy/alchemy/internal/state"
)

func git(ctx context.Context, dir string, args ...string) (string, error) {
	command := exec.CommandContext(ctx, "git", args...)
	command.Dir, command.Env = dir, append(os.Environ(), "GIT_NO_LAZY_FETCH=1")
	output, err := command.Output()
	return strings.TrimSpace(string(output)), err
}

// RepositoryOf returns the repository that a folder is in. It is zero if there is no folder, no repository or no origin.
func RepositoryOf(ctx context.Context, dir string) state.Repository {
	if dir == "" {
		return state.Repository{}
	}
	remote, err := git(ctx, dir, "remote", "get-url", "origin")
	if err != nil {
		return state.Repository{}
	}
	commit, _ := git(ctx, dir, "rev-parse", "--verify", "--quiet", "HEAD") // a new repository has none
	return state.Repository{Origin: hostAndPath(remote), Commit: commit}
}

// gitRemote matches both scheme://user:token@host:port/path and user@host:path.
var gitRemote = regexp.MustCompile(`^(?:[\w+.:-]+://(?:.*@)?(\[[^]]*]|[^/:]*)(?::\d*)?|(?:[^/]*@)?([^/:]+):)([^?#]*)`)

// hostAndPath drops all that may hold a credential, and all that differs between the SSH and HTTPS addresses of one repository.
func hostAndPath(remote string) string {
	if parts := gitRemote.FindStringSubmatch(remote); parts != nil {
		remote = strings.ToLower(parts[1]+parts[2]) + "/" + strings.TrimLeft(parts[3], "/")
	}
	return strings.TrimSuffix(strings.TrimRight(remote, "/"), ".git")
}

// SameRepository reports whether local, the repository of dir, is the recorded one: by its origin, or because it has the recorded commit.
func SameRepository(ctx context.Context, dir string, local, recorded state.Repository) bool {
	if strings.EqualFold(local.Origin, recorded.Origin) {
		return true
	}
	_, err := git(ctx, dir, "cat-file", "-e", "--end-of-options", recorded.Commit+"^{commit}")
	return recorded.Commit != "" && err == nil
}
