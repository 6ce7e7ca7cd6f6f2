package chart

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sync/singleflight"
	"helm.sh/helm/v3/pkg/chart/loader"
)

// downloads lets the resources that share a chart share its download.
var downloads singleflight.Group

// cached reads the chart from the cache. It downloads one that is missing or damaged there.
func (r remote) cached(ctx context.Context, progress func(string)) (*bundle, error) {
	root, err := os.UserCacheDir()
	if err != nil {
		return nil, fmt.Errorf("there is no place for the download cache: %w", err)
	}
	// An archive that one resource trusts by its digest must not reach another.
	key := sha256.Sum256(fmt.Appendf(nil, "%q %q %q%s", r.repository, r.name, r.version, r.digest))
	entry := filepath.Join(root, "alchemy", "charts", fmt.Sprintf("%x.tgz", key))
	archive, err, _ := downloads.Do(entry, func() (any, error) {
		if archive, err := os.ReadFile(entry); err == nil && checkGzip(archive) == nil {
			return archive, nil
		}
		archive, err := r.download(ctx, progress)
		if err != nil {
			return nil, err
		}
		if got := digestOf(archive); r.digest != "" && got != r.digest {
			return nil, fmt.Errorf("the archive has the digest %s, but the resource's digest is %s", got, r.digest)
		}
		if _, err := readArchive(archive); err != nil {
			return nil, err
		}
		if err := checkGzip(archive); err != nil {
			return nil, fmt.Errorf("the archive is damaged: %w", err)
		}
		return archive, writeWhole(entry, archive)
	})
	if err != nil {
		return nil, err
	}
	return readArchive(archive.([]byte))
}

// checkGzip reads on to the checksum, which Helm's reader stops short of.
func checkGzip(archive []byte) error {
	content, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, io.LimitReader(content, 2*loader.MaxDecompressedChartSize))
	return err
}

// writeWhole never lets another process see a part of the file.
func writeWhole(name string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	temporary, err := os.CreateTemp(filepath.Dir(name), "partial-")
	if err != nil {
		return err
	}
	defer os.Remove(temporary.Name())
	_, err = temporary.Write(data)
	if err := errors.Join(err, temporary.Close()); err != nil {
		return err
	}
	return os.Rename(temporary.Name(), name)
}
