// Package kubeversion reads the Kubernetes release that charts are rendered for and objects are checked against.
package kubeversion

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"
)

// Libraries is the release of the client libraries in go.mod.
const Libraries = "v1.37.0"

// Parse reads 1.34, v1.34.3 or v1.34.3-eks-1a2b3c. Empty text means Libraries.
func Parse(text string) (*version.Version, error) {
	text = cmp.Or(text, Libraries)
	if full, err := version.ParseSemantic(text); err == nil {
		return full, nil
	}
	short, err := version.ParseGeneric(text)
	if err != nil {
		return nil, fmt.Errorf("%q is not a Kubernetes version, such as 1.34 or v1.34.3", text)
	}
	return short.WithPatch(short.Patch()), nil
}
