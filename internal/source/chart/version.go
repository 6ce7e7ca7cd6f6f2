package chart

import (
	"cmp"
	"fmt"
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

// pickVersion returns the offered version that is wanted, or for a range the newest in it.
func pickVersion(offered []string, wanted string) (string, error) {
	if slices.Contains(offered, wanted) {
		return wanted, nil
	}
	offered = slices.DeleteFunc(slices.Clone(offered), func(version string) bool { return !isExact(version) })
	slices.SortFunc(offered, func(a, b string) int { return semver.MustParse(b).Compare(semver.MustParse(a)) })
	for _, version := range offered {
		// As a range, 1.10 would mean any 1.10.x.
		if satisfies(version, cmp.Or(wanted, "*")) && (!isExact(wanted) || semver.MustParse(wanted).Equal(semver.MustParse(version))) {
			return version, nil
		}
	}
	const mostShown = 5
	newest := strings.Join(offered[:min(len(offered), mostShown)], ", ")
	return "", fmt.Errorf("there is no such version; the newest are: %s", cmp.Or(newest, "none"))
}
