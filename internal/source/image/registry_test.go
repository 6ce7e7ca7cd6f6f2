package image

import (
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

func TestOnlyARefusalOfTheUsersLoginAdvisesOne(t *testing.T) {
	target, base := name.MustParseReference("cloud.invalid/app").Context(), name.MustParseReference("bases.invalid/go").Context()
	r, refusal := registries{target, &authn.Basic{}}, &transport.Error{StatusCode: http.StatusUnauthorized}
	if err := r.explain(refusal, base); !strings.Contains(err.Error(), "docker login bases.invalid") {
		t.Errorf("for the base: %v", err)
	}
	if err := r.explain(refusal, target); strings.Contains(err.Error(), "docker login") {
		t.Errorf("for the cloud's repository: %v", err)
	}
}
