package image

import (
	"fmt"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

func TestTheBaseIsOneThatThePlatformRuns(t *testing.T) {
	for _, c := range []struct{ wanted, offered, want string }{
		{"linux/amd64/v3", "linux/arm64 linux/amd64", "linux/amd64"},
		{"linux/amd64/v3", "linux/amd64 linux/amd64/v4 linux/amd64/v2", "linux/amd64/v2"},
		{"linux/amd64/v3", "linux/amd64 linux/amd64/v3", "linux/amd64/v3"},
		{"linux/arm64/v8", "linux/arm64", "linux/arm64"},
		{"linux/arm64", "linux/arm64/v8", "linux/arm64/v8"},
		{"linux/arm/v7", "linux/arm/v5 linux/arm/v6", "linux/arm/v6"},
		{"linux/arm/v6", "linux/amd64 unknown/unknown linux/arm/v7", "it has no image that runs on linux/arm/v6, only: linux/amd64, linux/arm/v7"},
		{"linux/amd64/v2", "windows/amd64", "it has no image that runs on linux/amd64/v2, only: windows/amd64"},
	} {
		var offered []v1.Descriptor
		for name := range strings.FieldsSeq(c.offered) {
			platform, err := v1.ParsePlatform(name)
			must(t, err)
			offered = append(offered, v1.Descriptor{Platform: platform})
		}
		wanted, err := v1.ParsePlatform(c.wanted)
		must(t, err)
		picked, err := pickPlatform(offered, *wanted)
		got := fmt.Sprint(err)
		if err == nil {
			got = picked.Platform.String()
		}
		if got != c.want {
			t.Errorf("%s of %s: got %s, want %s", c.wanted, c.offered, got, c.want)
		}
	}
}
