package chart

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"helm.sh/helm/v3/pkg/chartutil"
)

func isExact(version string) bool {
	_, err := semver.NewVersion(version)
	return err == nil
}

// satisfies reads wanted as Helm reads a range. An empty one allows any version.
func satisfies(version, wanted string) bool {
	return wanted == "" || version == wanted || chartutil.IsCompatibleRange(wanted, version)
}

// selects is stricter than satisfies: 1.10 is not any 1.10.x, a +suffix counts, and an empty range allows only stable versions.
func selects(wanted, version string) bool {
	if !isExact(wanted) || !isExact(version) {
		return satisfies(version, cmp.Or(wanted, "*"))
	}
	a, b := semver.MustParse(wanted), semver.MustParse(version)
	return a.Equal(b) && a.Metadata() == b.Metadata()
}

// pickVersion returns the offered version that is wanted, or for a range the newest in it.
func pickVersion(offered []string, wanted string) (string, error) {
	if slices.Contains(offered, wanted) {
		return wanted, nil
	}
	offered = slices.DeleteFunc(slices.Clone(offered), func(version string) bool { return !isExact(version) })
	slices.SortFunc(offered, func(a, b string) int {
		return cmp.Or(semver.MustParse(b).Compare(semver.MustParse(a)), strings.Compare(b, a))
	})
	if i := slices.IndexFunc(offered, func(version string) bool { return selects(wanted, version) }); i >= 0 {
		return offered[i], nil
	}
	const mostShown = 5
	newest := strings.Join(offered[:min(len(offered), mostShown)], ", ")
	return "", fmt.Errorf("there is no such version; the newest are: %s", cmp.Or(newest, "none"))
}

var (
	operatorRange = regexp.MustCompile(`^(\^|~>?|=)(\s*)v?\d[\w.+-]*$`)
	wildcardRange = regexp.MustCompile(`^v?\d+(\.\d+)?((?:\.[xX*])+)$`)
)

// raise rewrites a version or a range so that it allows latest, and keeps its style where it can.
func raise(wanted, latest string) string {
	version := semver.MustParse(latest)
	if isExact(wanted) {
		return latest
	}
	if parts := operatorRange.FindStringSubmatch(wanted); parts != nil {
		return parts[1] + parts[2] + version.String()
	}
	switch parts := wildcardRange.FindStringSubmatch(wanted); {
	case parts == nil:
		return "^" + version.String()
	case parts[1] == "":
		return fmt.Sprintf("%d%s", version.Major(), parts[2])
	default:
		return fmt.Sprintf("%d.%d%s", version.Major(), version.Minor(), parts[2])
	}
}
