package image

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// pickPlatform returns the image of an index that is for the platform. Failing that, it takes
// the one for the highest older CPU level, since a CPU runs what was built for an older one.
func pickPlatform(offered []v1.Descriptor, wanted v1.Platform) (v1.Descriptor, error) {
	var older []v1.Descriptor
	var names []string
	for _, image := range offered {
		// The registry library takes an image that names no platform for this one.
		p := *cmp.Or(image.Platform, &v1.Platform{OS: "linux", Architecture: "amd64"})
		image.Platform = &p
		switch {
		case p.Satisfies(wanted):
			return image, nil
		case p.OS == wanted.OS && p.Architecture == wanted.Architecture && cpuLevel(p) <= cpuLevel(wanted):
			older = append(older, image)
		case p.OS != "unknown": // an attestation
			names = append(names, p.String())
		}
	}
	if len(older) == 0 {
		return v1.Descriptor{}, fmt.Errorf("it has no image that runs on %s, only: %s", wanted, cmp.Or(strings.Join(names, ", "), "none"))
	}
	return slices.MaxFunc(older, func(a, b v1.Descriptor) int { return cmp.Compare(cpuLevel(*a.Platform), cpuLevel(*b.Platform)) }), nil
}

// cpuLevel is the variant, or the one that container runtimes assume where none is named. Levels sort as text.
func cpuLevel(p v1.Platform) string {
	return cmp.Or(p.Variant, map[string]string{"amd64": "v1", "arm": "v7", "arm64": "v8"}[p.Architecture])
}
