package kubeversion

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{"": Libraries, "1.34": "v1.34.0", "v1.34.3": "v1.34.3", "v1.34.3-eks-1a2b3c": "v1.34.3-eks-1a2b3c"} {
		if got, err := Parse(text); err != nil || "v"+got.String() != want {
			t.Errorf("%q: got %v, %v, want %s", text, got, err, want)
		}
	}
	if _, err := Parse("latest"); err == nil {
		t.Error("latest was taken for a version")
	}
}

func TestLibrariesFollowsGoMod(t *testing.T) {
	modules, err := os.ReadFile("../../../go.mod")
	if err != nil {
		t.Fatal(err)
	}
	release, _ := Parse(Libraries)
	if want := fmt.Sprintf("k8s.io/client-go v0.%d.", release.Minor()); !strings.Contains(string(modules), want) {
		t.Errorf("go.mod has no %s", want)
	}
}
