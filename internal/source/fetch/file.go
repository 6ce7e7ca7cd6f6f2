package fetch

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/alchemy/alchemy/internal/source/lockfile"
)

// File is a remote source that is one file: a chart's archive, or a URL's content.
type File struct {
	Source lockfile.Source
	// Address is as the user wrote it, with any credentials.
	Address string
	// Allows reports whether the stack takes a version. It is nil for a source that has no versions.
	Allows func(version string) bool
	// Exact means that the source names one version, and so needs no pin.
	Exact bool
	// Trusted is a digest that the user wrote. It takes the place of a pin.
	Trusted string
	// Download gets the pin's version, or the newest allowed if the pin has none. Fetcher checks the pin's digest.
	Download func(context.Context, lockfile.Pin) (data []byte, version string, err error)
	Newest   func(context.Context) (Newest, error)
}

type download struct {
	data []byte
	pin  lockfile.Pin
}

// Digest is the SHA-256 of data, as pins and OCI write it.
func Digest(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

// File returns the file's content, from the cache if it is there. The caller must not change it.
func (f Fetcher) File(ctx context.Context, file File) ([]byte, error) {
	type key struct {
		source  lockfile.Source
		pin     lockfile.Pin
		refresh bool
	}
	pin := f.options.Pins[file.Source]
	if file.Trusted != "" {
		pin = lockfile.Pin{Version: file.Source.Range, Digest: file.Trusted}
	}
	if pin.Digest == "" && !file.Exact && !f.options.Resolve {
		return nil, errNotLocked(file.Source)
	}
	got, err := Once(f, key{file.Source, pin, f.options.Refresh}, func() (download, error) {
		got, err := f.cachedOrDownloaded(ctx, file, pin)
		if err != nil {
			return download{pin: pin}, fmt.Errorf("cannot fetch %s: %w", file.Source, err)
		}
		return got, nil
	})
	f.record(Use{
		Source: file.Source, Pin: got.pin, Exact: file.Exact, Fixed: file.Trusted != "" || lockfile.IsDigest(file.Source.Range),
		Err: err, Newest: file.Newest, address: file.Address,
	})
	return got.data, err
}

func (f Fetcher) cachedOrDownloaded(ctx context.Context, file File, pin lockfile.Pin) (download, error) {
	if pin.Version != "" && file.Allows != nil && !file.Allows(pin.Version) {
		return download{}, errChanged(fmt.Sprintf("%s pins the version %s, which the stack does not allow", lockfile.Name, pin.Version))
	}
	known := pin
	if pin.Digest == "" && !f.options.Refresh {
		known = f.cache.lastDownload(file.Source)
	}
	if data, found := f.cache.blob(file.Source, known); found {
		return download{data, known}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	f.options.Progress("downloading " + file.Source.String())
	data, version, err := file.Download(ctx, pin)
	if err != nil {
		return download{}, err
	}
	got := lockfile.Pin{Version: version, Digest: Digest(data)}
	switch {
	case file.Trusted != "" && got.Digest != file.Trusted:
		return download{}, fmt.Errorf("the archive has the digest %s, but the resource's digest is %s", got.Digest, file.Trusted)
	case pin.Digest != "" && got.Digest != pin.Digest:
		return download{}, errChanged(fmt.Sprintf("it has the digest %s, but %s pins %s", got.Digest, lockfile.Name, pin.Digest))
	}
	f.cache.putBlob(file.Source, cmp.Or(pin, got), data)
	// An archive that one stack trusts by its digest must not reach another by its name.
	if file.Exact && pin.Digest == "" {
		f.cache.setLastDownload(file.Source, got)
	}
	return download{data, got}, nil
}
