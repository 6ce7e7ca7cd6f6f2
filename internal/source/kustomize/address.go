package kustomize

import (
	"cmp"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/alchemy/alchemy/internal/source/fetch"
	"github.com/alchemy/alchemy/internal/source/userfile"
)

var (
	// gitHost matches the start of the forms that kustomize takes for a git address, up to the repository's path.
	gitHost = regexp.MustCompile(`(?i)^(?:file://|(?:ssh|https?)://[^/]+/|[a-z][a-z0-9-]*@[^/:]+[/:]|github\.com[/:])`)
	gitHub  = regexp.MustCompile(`(?i)^(ssh://|https?://)?([a-z][a-z0-9-]*@)?github\.com[/:]`)
	// The repository ends after Azure's _git/NAME, at a double slash, after .git, or else after ORGANIZATION/NAME.
	repositoryEnds = []*regexp.Regexp{
		regexp.MustCompile(`^(.*?_git/[^/]*)(.*)$`), regexp.MustCompile(`^(.*?)//(.*)$`), regexp.MustCompile(`^(.*?\.git)(/.*|)$`),
	}
	twoSegments = regexp.MustCompile(`^([^/]+/[^/]+)(.*)$`)
)

// gitAddress is a remote base, such as https://example.com/team/repo//overlays/prod?ref=v1.
type gitAddress struct {
	fetch.Repository
	// path leads from the top of the repository to the kustomization.
	path string
	// isCertain means that the address has a part that only a git address has.
	isCertain bool
}

// parseGitAddress follows the rules of kustomize, whose own parser is not exported.
func parseGitAddress(entry string) (a gitAddress, ok bool) {
	if isForced := strings.HasPrefix(strings.ToLower(entry), "git::"); isForced {
		entry, a.isCertain = entry[len("git::"):], true
	}
	entry, rawQuery, _ := strings.Cut(entry, "?")
	host := gitHost.FindString(entry)
	if parts := gitHub.FindStringSubmatch(entry); parts != nil {
		entry = entry[len(parts[0]):]
		if scheme, user := strings.ToLower(parts[1]), parts[2]; scheme == "ssh://" || scheme == "" && user != "" {
			host = user + "github.com:"
		} else {
			host = "https://" + user + "github.com/"
		}
	} else if entry = entry[len(host):]; host == "" {
		return a, false
	} else if !strings.Contains(host, "://") {
		host = host[:len(host)-1] + ":"
	}
	query, _ := url.ParseQuery(rawQuery) // kustomize too ignores what it cannot read
	submodules, err := strconv.ParseBool(query.Get("submodules"))
	a.Ref, a.NoSubmodules = cmp.Or(query.Get("ref"), query.Get("version")), err == nil && !submodules
	a.isCertain = a.isCertain || !fetch.IsHTTP(host)
	for _, end := range repositoryEnds {
		if parts := end.FindStringSubmatch(entry); parts != nil {
			a.Address, a.path, a.isCertain = host+parts[1], strings.TrimLeft(parts[2], "/"), true
			return a, true
		}
	}
	a.Address, a.isCertain = host+entry, a.isCertain || query.Has("ref")
	if parts := twoSegments.FindStringSubmatch(entry); parts != nil && !strings.EqualFold(host, "file://") {
		a.Address, a.path = host+parts[1], strings.TrimLeft(parts[2], "/")
	}
	return a, true
}

// isFileURL tells an HTTP address of a manifest from one of a repository. Kustomize tries one and then the other,
// but a lock file needs the same answer with no network.
func isFileURL(entry string) bool {
	a, _ := parseGitAddress(entry)
	location, _, _ := strings.Cut(entry, "?")
	isOnForge := gitHub.MatchString(entry) && !strings.Contains(location, "/releases/") && !strings.Contains(location, "/raw/")
	return fetch.IsHTTP(entry) && (userfile.IsYAMLOrJSON(location) || !a.isCertain && !isOnForge)
}
