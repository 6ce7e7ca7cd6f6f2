package sandbox

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"sigs.k8s.io/yaml"
)

// The archives are those of controller-runtime's envtest. Its package offers
// the download only as a part of starting a control plane of its own.
const (
	envtestIndex   = "https://raw.githubusercontent.com/kubernetes-sigs/controller-tools/HEAD/envtest-releases.yaml"
	envtestVersion = "v1.34.1"
	envtestArchive = "envtest-" + envtestVersion + "-" + runtime.GOOS + "-" + runtime.GOARCH + ".tar.gz"
)

func (i installer) fromEnvtest(ctx context.Context, dir string) error {
	i.progress("downloading Kubernetes " + envtestVersion + " and etcd from the envtest releases, once")
	data, err := fetch(ctx, i.index)
	if err != nil {
		return err
	}
	var index struct {
		Releases map[string]map[string]struct{ Hash, SelfLink string }
	}
	if err := yaml.Unmarshal(data, &index); err != nil {
		return fmt.Errorf("reading %s: %w", i.index, err)
	}
	entry, ok := index.Releases[envtestVersion][envtestArchive]
	if !ok {
		return fmt.Errorf("%s does not list %s", i.index, envtestArchive)
	}
	archive, err := fetch(ctx, entry.SelfLink)
	if err != nil {
		return err
	}
	if sum := sha512.Sum512(archive); hex.EncodeToString(sum[:]) != entry.Hash {
		return fmt.Errorf("%s does not match its checksum", entry.SelfLink)
	}
	if err := unpack(archive, filepath.Join(dir, "bin")); err != nil {
		return fmt.Errorf("unpacking %s: %w", entry.SelfLink, err)
	}
	return nil
}

func fetch(ctx context.Context, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("downloading %s: %s", url, response.Status)
	}
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, fmt.Errorf("downloading %s: %w", url, err)
	}
	return data, nil
}

// unpack takes the two servers by name, so no path in the archive decides where a file goes.
func unpack(archive []byte, bin string) error {
	if err := os.MkdirAll(bin, 0o700); err != nil {
		return err
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return err
	}
	entries := tar.NewReader(unzipped)
	for {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		name := path.Base(header.Name)
		if program := strings.TrimSuffix(name, ".exe"); header.Typeflag != tar.TypeReg || program != etcdName && program != apiServerName {
			continue
		}
		file, err := os.OpenFile(filepath.Join(bin, name), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o755)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, entries)
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
}
