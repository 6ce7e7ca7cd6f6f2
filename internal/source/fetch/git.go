package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/alchemy/alchemy/internal/source/lockfile"
	"github.com/alchemy/alchemy/internal/source/userfile"
)

// Repository is a git source.
type Repository struct {
	// Address is anything that git clones. Ref is a branch, a tag or a commit, or "" for the default branch.
	Address, Ref string
	// NoSubmodules leaves the submodules out.
	NoSubmodules bool
	// Dir is where a relative Address starts, and Within is the root that a local one may not leave.
	Dir    string
	Within userfile.Root
}

// onAnotherHost matches SCHEME://… and scp's HOST:PATH. One letter before a colon is a Windows drive.
var onAnotherHost = regexp.MustCompile(`^[^/\\:]{2,}:`)

// location is the address to give to git.
func (r Repository) location() (string, error) {
	if strings.HasPrefix(r.Address, "-") || strings.HasPrefix(r.Ref, "-") {
		return "", errors.New("a git address or ref may not start with -")
	}
	isFileURL := strings.HasPrefix(strings.ToLower(r.Address), "file:")
	switch {
	case !isFileURL && onAnotherHost.MatchString(r.Address):
		return r.Address, nil
	case r.Within.Dir != "":
		return "", fmt.Errorf("%s is a repository on this machine, outside %s, so it is not read", r.Address, cmp.Or(r.Within.Remote, r.Within.Dir))
	case isFileURL:
		return r.Address, nil
	}
	return filepath.Abs(userfile.Path(r.Dir, r.Address))
}

// Git returns a checkout of the repository's pinned commit. It has no .git, and the caller must not change it.
func (f Fetcher) Git(ctx context.Context, r Repository) (userfile.Root, error) {
	address, err := r.location()
	if err != nil {
		return userfile.Root{}, err
	}
	source := lockfile.Source{Git: WithoutCredentials(r.Address), Ref: r.Ref}
	use := Use{Source: source, Pin: f.options.Pins[source], address: r.Address}
	use.Newest = func(ctx context.Context) (Newest, error) { return f.newestCommit(ctx, address, r.Ref, use.Pin) }
	if commit := strings.ToLower(r.Ref); lockfile.IsCommit(commit) {
		use.Pin, use.Exact, use.Fixed = lockfile.Pin{Commit: commit}, true, true
	}
	if use.Pin.Commit == "" && !f.options.Resolve {
		return userfile.Root{}, errNotLocked(source)
	}
	if use.Pin.Commit == "" {
		use.Pin.Commit, err = f.resolve(ctx, address, r.Ref)
	}
	root := userfile.Root{Remote: source.Git}
	if err == nil {
		root.Dir, err = f.checkout(ctx, source, address, use.Pin.Commit, r.NoSubmodules)
	}
	if errors.Is(err, errNoCommit) && !use.Fixed {
		err = errChanged(fmt.Sprintf("%s pins the commit %s, which is gone, so the ref was moved or deleted", lockfile.Name, use.Pin.Short()))
	}
	if err != nil {
		use.Err = fmt.Errorf("cannot fetch %s: %w", source, err)
	}
	f.record(use)
	return root, use.Err
}

var errNoCommit = errors.New("the repository has no such commit")

func (f Fetcher) checkout(ctx context.Context, source lockfile.Source, address, commit string, noSubmodules bool) (string, error) {
	type key struct{ address, entry string }
	entry := commit
	if noSubmodules {
		entry += "-no-submodules"
	}
	return Once(f, key{address, entry}, func() (string, error) {
		return f.cache.checkout(entry, func(dir string) error {
			f.options.Progress("fetching " + source.String())
			if err := fetchCommit(ctx, dir, address, commit); err != nil {
				return err
			}
			if _, err := RunGit(ctx, dir, nil, sameEverywhere("checkout", "--quiet", "--detach", commit)...); err != nil {
				return err
			}
			if _, err := os.Stat(filepath.Join(dir, ".gitmodules")); err == nil && !noSubmodules {
				// A submodule's relative address starts at the origin.
				origin := "remote.origin.url=" + address
				if _, err := RunGit(ctx, dir, nil, sameEverywhere("-c", origin, "submodule", "update", "--quiet", "--init", "--recursive")...); err != nil {
					return err
				}
			}
			return removeGitFolders(dir)
		})
	})
}

// sameEverywhere keeps the user's settings for line ends out of a checkout.
func sameEverywhere(arguments ...string) []string {
	return append([]string{"-c", "core.autocrlf=false", "-c", "core.eol=lf", "-c", "core.attributesFile=" + os.DevNull}, arguments...)
}

// fetchCommit makes dir a repository that has the commit, whose hash may be abbreviated.
func fetchCommit(ctx context.Context, dir, address, commit string) error {
	create := []string{"init", "--quiet", "--template="}
	if len(commit) == 64 {
		create = append(create, "--object-format=sha256")
	}
	if _, err := RunGit(ctx, dir, nil, create...); err != nil {
		return err
	}
	if _, err := RunGit(ctx, dir, nil, "fetch", "--quiet", "--no-tags", "--depth=1", "--", address, commit); err == nil {
		return nil
	}
	// Some servers send only what a ref points to, or only whole histories.
	if _, err := RunGit(ctx, dir, nil, "fetch", "--quiet", "--", address, "+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*"); err != nil {
		return err
	}
	if _, err := RunGit(ctx, dir, nil, "cat-file", "-e", commit+"^{commit}"); err != nil {
		return cmp.Or(ctx.Err(), errNoCommit)
	}
	return nil
}

// removeGitFolders also removes the submodules' .git. They hold addresses, and so perhaps credentials.
func removeGitFolders(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() != ".git" {
			return err
		}
		if err := os.RemoveAll(path); err != nil || !entry.IsDir() {
			return err
		}
		return fs.SkipDir
	})
}
