// Package gitbase writes out a revision of the user's repository, and leaves the working tree and the index alone.
package gitbase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/alchemy/alchemy/internal/source/fetch"
	"github.com/alchemy/alchemy/internal/source/userfile"
)

// Base is a revision's files in a temporary folder.
type Base struct {
	// Ref is the revision as the user named it.
	Ref string
	// Work is the working tree, and Files the revision.
	Work, Files userfile.Root
	// Lent has the paths of the files that LendIgnored has added to the revision.
	Lent []string

	commit, temporary string
}

// Open writes out ref, of the repository that holds path. In a repository with no commit, HEAD is empty. The caller must close it.
func Open(ctx context.Context, path, ref string) (*Base, error) {
	b := &Base{Ref: ref, Work: userfile.RepositoryOf(path)}
	if _, err := os.Lstat(filepath.Join(b.Work.Dir, ".git")); err != nil {
		return nil, fmt.Errorf("%s is not in a git repository, so there is no revision to compare with", path)
	}
	if _, err := b.git(ctx, "rev-parse", "--git-dir"); err != nil {
		return nil, err
	}
	commit, err := b.git(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
	if err != nil && (ref != "HEAD" || ctx.Err() != nil) {
		return nil, errors.Join(ctx.Err(), fmt.Errorf("the repository has no revision %q: in a shallow clone, fetch it first", ref))
	}
	if b.temporary, err = os.MkdirTemp("", "alchemy-diff-"); err != nil {
		return nil, err
	}
	b.commit, b.Files.Dir = strings.TrimSpace(commit), filepath.Join(b.temporary, "files")
	if err = os.Mkdir(b.Files.Dir, 0o700); err == nil {
		b.Files.Dir, err = userfile.RealPath(b.Files.Dir)
	}
	if err == nil && b.commit != "" {
		err = b.write(ctx, b.Work.Dir, b.commit, b.Files.Dir)
	}
	if err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

// Close removes the files.
func (b *Base) Close() { _ = os.RemoveAll(b.temporary) }

func (b *Base) git(ctx context.Context, arguments ...string) (string, error) {
	return fetch.RunGit(ctx, b.Work.Dir, nil, arguments...)
}

// write goes through an index of its own. It also writes the submodules that are checked out and have their commit.
func (b *Base) write(ctx context.Context, repository, commit, to string) error {
	index := filepath.Join(b.temporary, "index")
	git := func(arguments ...string) (string, error) {
		settings := []string{"-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false", "-c", "submodule.recurse=false"}
		return fetch.RunGit(ctx, repository, []string{"GIT_INDEX_FILE=" + index}, append(settings, arguments...)...)
	}
	if _, err := git("read-tree", commit); err != nil {
		return err
	}
	if _, err := git("checkout-index", "--all", "--prefix="+to+string(filepath.Separator)); err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(to, ".gitmodules")); err != nil {
		return nil
	}
	entries, err := git("ls-files", "--stage", "-z")
	for entry := range strings.SplitSeq(entries, "\x00") {
		about, name, _ := strings.Cut(entry, "\t")
		if commit, isSubmodule := strings.CutPrefix(about, "160000 "); isSubmodule {
			if _, statErr := os.Lstat(filepath.Join(repository, name, ".git")); statErr == nil {
				err = errors.Join(err, b.write(ctx, filepath.Join(repository, name), strings.Fields(commit)[0], filepath.Join(to, name)))
			}
		}
	}
	return err
}

// Path is where a path of the working tree is in the revision.
func (b *Base) Path(path string) (string, error) {
	if err := b.Work.Check(path); err != nil {
		return "", err
	}
	inside, err := filepath.Rel(b.Work.Dir, userfile.Resolve(path))
	return filepath.Join(b.Files.Dir, inside), err
}

// LendIgnored copies to the revision those of the working tree's files that git ignores, as it does a private secrets file.
// No revision has such a file, so its absence there is no difference.
func (b *Base) LendIgnored(ctx context.Context, paths []string) error {
	for _, path := range paths {
		to, err := b.Path(path)
		if err != nil || b.Files.Check(to) != nil {
			continue // whatever reads it reports that
		}
		info, err := os.Stat(path)
		if _, missing := os.Lstat(to); missing == nil || err != nil || !info.Mode().IsRegular() {
			continue
		}
		if _, err := b.git(ctx, "check-ignore", "--quiet", "--", userfile.Resolve(path)); err != nil {
			continue
		}
		data, err := userfile.Read(path)
		if err != nil {
			return err
		}
		if err := cmp.Or(os.MkdirAll(filepath.Dir(to), 0o700), os.WriteFile(to, data, 0o600)); err != nil {
			return err
		}
		b.Lent = append(b.Lent, path)
	}
	return nil
}

// WithRef rewrites the revision's paths in a text as REF:PATH.
func (b *Base) WithRef(text string) string {
	return strings.NewReplacer(b.Files.Dir+string(filepath.Separator), b.Ref+":", b.Files.Dir, b.Ref+":").Replace(text)
}

// IsUnchanged reports whether git sees no edit and no new file under the paths of the working tree.
func (b *Base) IsUnchanged(ctx context.Context, paths ...string) bool {
	for i := range paths {
		paths[i] = ":(literal)" + userfile.Resolve(paths[i])
	}
	// Unlike diff, diff-index never refreshes the index. A file that was only touched then counts as edited.
	_, differs := b.git(ctx, append([]string{"diff-index", "--quiet", b.commit, "--"}, paths...)...)
	added, err := b.git(ctx, append([]string{"ls-files", "--others", "--exclude-standard", "--"}, paths...)...)
	return differs == nil && err == nil && added == ""
}
