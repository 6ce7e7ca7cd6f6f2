package builtin

import (
	"context"

	"github.com/alchemy/alchemy/internal/source/fetch"
	"github.com/alchemy/alchemy/internal/source/kustomize"
	"github.com/alchemy/alchemy/internal/source/userfile"
	"github.com/alchemy/alchemy/schema"
)

// Sources says how resources get their charts and manifests.
type Sources struct {
	Fetcher fetch.Fetcher
	// Root bounds the user's files that are read.
	Root userfile.Root
	// IsStackFile recognises the files that a folder of manifests leaves out.
	IsStackFile func(path string) bool
	// Listed is as in manifest.Reader, and is called from several goroutines.
	Listed func(folder string)
	// Raised has the text to use in place of a version or a ref, by its position, so that an update can be tried before any file is edited.
	Raised map[schema.Position]string
	Charts kustomize.Charts
	// Deprecated, unless it is nil, gets kustomize's deprecation warnings.
	Deprecated func(at schema.Position, message string)
}

func (r *resource) fetcher() fetch.Fetcher { return r.sources.Fetcher.For(r.plan.ID) }

// raisedText is the text of a field that may select a version.
func (r *resource) raisedText(field string) string {
	value := r.spec.Get(field)
	if value != nil && r.sources.Raised[value.At] != "" {
		return r.sources.Raised[value.At]
	}
	return value.String()
}

// folder is where the resource's path starts: in its git checkout, or else in the stack's folder.
// notWithGit names the fields that git excludes. It reports its own errors.
func (r *resource) folder(ctx context.Context, notWithGit ...string) (dir string, root userfile.Root, ok bool) {
	git := r.spec.Get("git")
	if git == nil {
		if r.spec.Get("ref") != nil {
			r.report.Add(r.spec.Field("ref").Key, "has no effect without git", "")
		}
		return r.dir, r.sources.Root, r.spec.Get("ref") == nil
	}
	for _, field := range notWithGit {
		if r.spec.Get(field) != nil {
			r.report.Add(r.spec.Field(field).Key, "cannot go with git", "")
			return "", root, false
		}
	}
	root, err := r.fetcher().Git(ctx, fetch.Repository{Address: git.Text, Ref: r.raisedText("ref"), Dir: r.dir, Within: r.sources.Root})
	if err != nil {
		r.fail(git, err)
	}
	return root.Dir, root, err == nil
}
