package fetch

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/alchemy/alchemy/internal/source/lockfile"
)

const tagPrefix = "refs/tags/"

// refs maps the full name of each of a repository's refs to its commit.
type refs map[string]string

func (f Fetcher) refs(ctx context.Context, address string) (refs, error) {
	type key struct{ address string }
	return Once(f, key{address}, func() (refs, error) {
		listing, err := RunGit(ctx, "", nil, "ls-remote", "--", address)
		all := refs{}
		for line := range strings.Lines(listing) {
			// An annotated tag is followed by the commit that it points to, as NAME^{}.
			if commit, name, _ := strings.Cut(strings.TrimSpace(line), "\t"); lockfile.IsCommit(commit) {
				all[strings.TrimSuffix(name, "^{}")] = commit
			}
		}
		return all, err
	})
}

var abbreviatedCommit = regexp.MustCompile(`^[0-9a-fA-F]{7,}$`)

// find prefers a tag to a branch of the same name, as git does.
func (r refs) find(ref string) string {
	return cmp.Or(r[cmp.Or(ref, "HEAD")], r["refs/"+ref], r[tagPrefix+ref], r["refs/heads/"+ref])
}

var errNoRef = errors.New("the repository has no branch or tag of that name")

// resolve asks the repository which commit a ref points to.
func (f Fetcher) resolve(ctx context.Context, address, ref string) (string, error) {
	all, err := f.refs(ctx, address)
	switch commit := all.find(ref); {
	case err != nil || commit != "":
		return commit, err
	case ref == "":
		return "", errors.New("the repository has no default branch: set ref")
	case !abbreviatedCommit.MatchString(ref):
		return "", errNoRef
	}
	dir, err := f.cache.workFolder()
	if err == nil {
		err = fetchCommit(ctx, dir, address, ref)
	}
	if errors.Is(err, errNoCommit) {
		return "", errors.New("the repository has no branch, tag or commit of that name")
	} else if err != nil {
		return "", err
	}
	commit, err := RunGit(ctx, dir, nil, "rev-parse", ref+"^{commit}")
	return strings.TrimSpace(commit), err
}

func (f Fetcher) newestCommit(ctx context.Context, address, ref string, pin lockfile.Pin) (Newest, error) {
	all, err := f.refs(ctx, address)
	if commit := all.find(ref); err != nil || commit != "" {
		pin.Commit = commit
	} else if !abbreviatedCommit.MatchString(ref) {
		err = errNoRef
	}
	newest := Newest{Allowed: pin.Short(), IsTag: all[tagPrefix+ref] != ""}
	if newest.IsTag {
		newest.Raised = all.newerTag(ref)
	}
	newest.Latest = cmp.Or(newest.Raised, newest.Allowed)
	return newest, err
}

// versionTag splits a tag such as v1.2.3 or operator/v1.2 into a prefix and a version.
var versionTag = regexp.MustCompile(`^((?:\D*[-/_@])?v?)(\d+(?:\.\d+){0,2}(?:[-+].+)?)$`)

// newerTag is the highest stable version tag with the same prefix, or "" if that is not above the tag.
func (r refs) newerTag(tag string) (newer string) {
	parse := func(tag string) (prefix string, version *semver.Version) {
		if parts := versionTag.FindStringSubmatch(tag); parts != nil {
			version, _ = semver.NewVersion(parts[2])
			// A number with no dot and no v may be a date or a build, so it is compared only with others like it.
			if !strings.HasSuffix(parts[1], "v") && !strings.Contains(parts[2], ".") {
				return parts[1] + "#", version
			}
			return parts[1], version
		}
		return "", nil
	}
	prefix, highest := parse(tag)
	// In reverse order, v2.0.0 comes before the floating tag v2.
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(r))) {
		other, isTag := strings.CutPrefix(name, tagPrefix)
		if p, v := parse(other); isTag && highest != nil && v != nil && p == prefix && v.Prerelease() == "" && v.GreaterThan(highest) {
			newer, highest = other, v
		}
	}
	return newer
}
