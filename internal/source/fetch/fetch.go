// Package fetch gets remote sources through one content-addressed cache, and checks them against their pins.
// It fetches URLs and git repositories itself. The chart package supplies the downloads of charts.
package fetch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/alchemy/alchemy/internal/source/lockfile"
)

// timeout bounds one download.
const timeout = 5 * time.Minute

// Options configures a Fetcher.
type Options struct {
	Pins lockfile.Pins
	// Resolve asks each source that has no pin what it has now. Without it, an unpinned source that could change is an error.
	Resolve bool
	// Refresh also asks the source for an exact version that has no pin, instead of using the last download.
	Refresh bool
	// Progress may be nil, and is called from several goroutines.
	Progress func(string)
}

// Fetcher fetches the sources of one command, each once. It is safe for concurrent use.
type Fetcher struct {
	options Options
	cache   *cache
	results *sync.Map
	log     *useLog
	// resource and file are recorded in each Use.
	resource, file string
}

type useLog struct {
	sync.Mutex
	uses []Use
}

// Use records that a resource asked for a source.
type Use struct {
	Resource string
	// File is the kustomization or Chart.yaml that names the source, or "" if the resource's own fields do.
	File   string
	Source lockfile.Source
	// Pin is empty if the source could not be resolved.
	Pin lockfile.Pin
	// Exact means that the source needs no pin. Fixed means that it has no use for one, since the user wrote a hash.
	Exact, Fixed bool
	// Err is why the source could not be fetched.
	Err error
	// Newest asks the source what it has now.
	Newest func(context.Context) (Newest, error)

	// address may hold credentials.
	address string
}

// Newest is what a source has now. Versions are in the form of Pin.Short, or are tags.
type Newest struct {
	// Allowed is the newest that the stack allows, and Latest the newest overall.
	Allowed, Latest string
	// Raised is the version or ref to write in order to get Latest, or "" if the stack allows it already.
	Raised string
	// IsTag means that the source is a git tag, which is not expected to move.
	IsTag bool
}

// ErrChanged is in the error for a source that no longer has its pinned content.
var ErrChanged = errors.New("the source has changed since it was locked")

func errChanged(how string) error {
	return fmt.Errorf("%w: %s: if you trust the change, run `alchemy update`", ErrChanged, how)
}

func errNotLocked(source lockfile.Source) error {
	return fmt.Errorf("%s could change, and %s has no entry for it: run `alchemy lock`", source, lockfile.Name)
}

// New returns a Fetcher, which must be closed.
func New(o Options) Fetcher { return Fetcher{cache: newCache(), results: new(sync.Map)}.With(o) }

// With returns a Fetcher that has other options and no uses yet. It shares the downloads, and is closed with f.
func (f Fetcher) With(o Options) Fetcher {
	if o.Progress == nil {
		o.Progress = func(string) {}
	}
	return Fetcher{options: o, cache: f.cache, results: f.results, log: new(useLog)}
}

// Close removes the checkouts that could not be cached.
func (f Fetcher) Close() { f.cache.close() }

// For returns a Fetcher whose uses belong to a resource.
func (f Fetcher) For(resource string) Fetcher {
	f.resource, f.file = resource, ""
	return f
}

// In returns a Fetcher for the sources that a file names.
func (f Fetcher) In(file string) Fetcher {
	f.file = file
	return f
}

// Uses lists what has been asked for so far, in no particular order.
func (f Fetcher) Uses() []Use {
	f.log.Lock()
	defer f.log.Unlock()
	return slices.Clone(f.log.uses)
}

func (f Fetcher) record(use Use) {
	f.log.Lock()
	defer f.log.Unlock()
	use.Resource, use.File = f.resource, f.file
	f.log.uses = append(f.log.uses, use)
}

// Once runs work at most once for each key in the life of the Fetcher. Concurrent callers share the result.
func Once[K comparable, V any](f Fetcher, key K, work func() (V, error)) (V, error) {
	result, _ := f.results.LoadOrStore(key, sync.OnceValues(work))
	return result.(func() (V, error))()
}
