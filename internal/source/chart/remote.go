package chart

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"

	"github.com/alchemy/alchemy/internal/source/fetch"
	"github.com/alchemy/alchemy/internal/source/lockfile"
)

const (
	ociScheme = "oci://"
	// listTimeout bounds asking a repository for its versions.
	listTimeout = 5 * time.Minute
)

// remote is a chart in an HTTP repository or an OCI registry.
// The version may be a range or empty, and in a registry it may be a manifest's digest.
type remote struct {
	repository, name, version string
	// digest, if set, is the only archive to trust, whatever the repository says.
	digest string
}

// remoteOf reads a source that is no path.
func remoteOf(s Source) (r remote, err error) {
	r = remote{name: s.Chart, version: s.Version, digest: s.Digest}
	switch address, isOCI := strings.CutPrefix(s.Chart, ociScheme); {
	case isOCI && s.Repo != "":
		return r, fmt.Errorf("the chart %s is a whole address, so it takes no repo", fetch.Redact(s.Chart))
	case isOCI:
		slash := strings.LastIndex(address, "/")
		if slash < 0 {
			return r, fmt.Errorf("%s names no chart: write oci://HOST/PATH/NAME", fetch.Redact(s.Chart))
		}
		tagged, digest, _ := strings.Cut(address[slash+1:], "@")
		name, tag, _ := strings.Cut(tagged, ":")
		if tag != "" && s.Version != "" && tag != s.Version {
			return r, fmt.Errorf("the chart's address says version %s, but version says %s", tag, s.Version)
		}
		r.repository, r.name, r.version = ociScheme+address[:slash], name, cmp.Or(digest, s.Version, tag)
	case s.Repo == "":
		return r, fmt.Errorf("the chart %q needs a repo; a folder or a .tgz starts with ./ or /", s.Chart)
	default:
		if r.repository, err = repositoryAddress(s.Repo); err != nil {
			return r, err
		}
	}
	if _, err := semver.NewConstraint(cmp.Or(r.version, "*")); err != nil && !r.isExact() {
		return r, fmt.Errorf("the version %q is neither a version, such as \"1.2.3\", nor a range, such as \"^1.2\"", r.version)
	}
	if r.digest != "" && !r.isExact() {
		return r, fmt.Errorf("digest names one archive, so it needs an exact version; %s pins the digest of a range", lockfile.Name)
	}
	return r, nil
}

func (r remote) isExact() bool { return isExact(r.version) || lockfile.IsDigest(r.version) }

func (r remote) source() lockfile.Source {
	return lockfile.Source{Chart: r.name, Repo: fetch.WithoutCredentials(r.repository), Range: r.version}
}

// store is where a remote chart's versions are kept.
type store interface {
	versions(ctx context.Context, chart string) ([]string, error)
	// download gets the newest version that wanted selects. verify checks the archive against the store's own digest.
	download(ctx context.Context, chart, wanted string, verify bool) (archive []byte, version string, err error)
}

func (r remote) store(f fetch.Fetcher) store {
	if strings.HasPrefix(r.repository, ociScheme) {
		return ociRegistry{r.repository}
	}
	return httpRepository{r.repository, f}
}

// fetch returns the chart's archive, through the cache.
func (r remote) fetch(ctx context.Context, f fetch.Fetcher) ([]byte, error) {
	return f.File(ctx, fetch.File{
		Source: r.source(), Address: r.repository, Exact: r.isExact(), Trusted: r.digest,
		Allows: func(version string) bool { return version == r.version || selects(r.version, version) },
		Download: func(ctx context.Context, pin lockfile.Pin) ([]byte, string, error) {
			archive, version, err := r.store(f).download(ctx, r.name, cmp.Or(pin.Version, r.version), pin.Digest == "")
			if err == nil && pin.Digest == "" {
				err = checkArchive(archive)
			}
			return archive, version, err
		},
		Newest: func(ctx context.Context) (fetch.Newest, error) { return r.newest(ctx, r.store(f)) },
	})
}

func (r remote) newest(ctx context.Context, s store) (fetch.Newest, error) {
	if lockfile.IsDigest(r.version) {
		return fetch.Newest{Allowed: r.version, Latest: r.version}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	offered, err := s.versions(ctx, r.name)
	if err != nil {
		return fetch.Newest{}, err
	}
	// An exact version may have been withdrawn, or be a tag that Helm does not list.
	if r.isExact() {
		if _, err := pickVersion(offered, r.version); err != nil {
			offered = append(offered, r.version)
		}
	}
	allowed, err := pickVersion(offered, r.version)
	if err != nil {
		return fetch.Newest{}, err
	}
	latest, err := pickVersion(offered, "")
	if err == nil && isExact(allowed) && semver.MustParse(latest).GreaterThan(semver.MustParse(allowed)) {
		return fetch.Newest{Allowed: allowed, Latest: latest, Raised: raise(r.version, latest)}, nil
	}
	return fetch.Newest{Allowed: allowed, Latest: allowed}, nil
}
