package chart

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"

	"helm.sh/helm/v3/pkg/release"

	"github.com/alchemy/alchemy/internal/manifest"
	"github.com/alchemy/alchemy/schema"
)

// Installed decodes Data["release"] of one of Helm's release Secrets. The objects
// are those that `helm uninstall` would delete, with their namespaces as rendered.
func Installed(record []byte) (objects []schema.Object, deployed bool, err error) {
	var stored struct {
		Name, Manifest string
		Info           struct{ Status release.Status }
	}
	text, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(record)))
	if err == nil {
		err = json.NewDecoder(io.LimitReader(text, manifest.MaxSize)).Decode(&stored)
	}
	if err != nil {
		return nil, false, fmt.Errorf("not a Helm release record: %w", err)
	}
	objects, err = manifest.Parse("Helm release "+stored.Name, []byte(stored.Manifest))
	return objects, stored.Info.Status == release.StatusDeployed, err
}
