package chart

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/url"
	"strings"
	"time"

	"github.com/alchemy/alchemy/internal/source/userfile"
)

const (
	ociScheme       = "oci://"
	downloadTimeout = 5 * time.Minute
)

// remote is a chart in an HTTP repository or an OCI registry.
// The version may be a range, for a dependency, or a digest, in a registry.
type remote struct {
	repository, name, version string
	// digest, if set, is the only archive to trust, whatever the repository says.
	digest string
}

// pinnedRemote reads a source that is no path, and insists on an exact version.
func pinnedRemote(s Source) (r remote, err error) {
	r = remote{name: s.Chart, version: s.Version, digest: s.Digest}
	switch address, isOCI := strings.CutPrefix(s.Chart, ociScheme); {
	case isOCI && s.Repo != "":
		return r, fmt.Errorf("the chart %s is a whole address, so it takes no repo", s.Chart)
	case isOCI:
		slash := strings.LastIndex(address, "/")
		if slash < 0 {
			return r, fmt.Errorf("%s names no chart: write oci://HOST/PATH/NAME", s.Chart)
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
	if !isExact(r.version) && !isDigest(r.version) {
		return r, fmt.Errorf("the remote chart %s needs an exact version, such as \"1.2.3\"", r.name)
	}
	return r, nil
}

func isDigest(version string) bool { return strings.HasPrefix(version, "sha256:") }

func (r remote) String() string {
	return fmt.Sprintf("chart %s %s from %s", r.name, r.version, withoutSecrets(r.repository))
}

// withoutSecrets drops the parts of an address that may hold a password or a token.
func withoutSecrets(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return "an address that is not valid"
	}
	parsed.User, parsed.RawQuery = nil, ""
	return parsed.String()
}

func (r remote) download(ctx context.Context, progress func(string)) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	progress("downloading " + r.String())
	report := func(received int) { progress(fmt.Sprintf("downloading %s: %d MiB", r, received>>20)) }
	if strings.HasPrefix(r.repository, ociScheme) {
		return r.pull(ctx, report)
	}
	return r.downloadIndexed(ctx, report)
}

func digestOf(archive []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(archive)) }

// receive reads a whole download, and reports after each MiB.
func receive(body io.Reader, report func(received int)) ([]byte, error) {
	var data []byte
	for len(data) <= userfile.MaxSize {
		const step = 1 << 20
		more, err := io.ReadAll(io.LimitReader(body, step))
		if err != nil {
			return nil, fmt.Errorf("the download failed after %d bytes: %w", len(data)+len(more), err)
		}
		data = append(data, more...)
		if len(more) < step {
			return data, nil
		}
		report(len(data))
	}
	return nil, fmt.Errorf("the download is past the limit of %d MiB", userfile.MaxSize>>20)
}
