package fetch

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/alchemy/alchemy/internal/source/lockfile"
	"github.com/alchemy/alchemy/internal/source/userfile"
)

// cache stores files by their SHA-256, and checkouts by their commit. An entry appears in one rename, and
// is verified when it is read. A cache that cannot be written only costs downloads, so those errors are dropped.
type cache struct {
	// dir is "" if the user has no cache folder.
	dir string

	mu        sync.Mutex
	temporary []string
}

func newCache() *cache {
	root, err := os.UserCacheDir()
	if err != nil {
		return &cache{}
	}
	return &cache{dir: filepath.Join(root, "alchemy", "sources")}
}

func (c *cache) close() {
	for _, dir := range c.temporary {
		_ = os.RemoveAll(dir)
	}
}

func (c *cache) path(section, hash string) string {
	return filepath.Join(c.dir, section, strings.TrimPrefix(hash, "sha256:"))
}

func (c *cache) read(section, digest string) (data []byte, found bool) {
	if c.dir == "" || !lockfile.IsDigest(digest) {
		return nil, false
	}
	data, err := os.ReadFile(c.path(section, digest))
	return data, err == nil
}

func (c *cache) write(section, digest string, data []byte) {
	if c.dir != "" && os.MkdirAll(filepath.Join(c.dir, section), 0o700) == nil {
		_ = userfile.Write(c.path(section, digest), data, 0o600)
	}
}

// blob finds content only if that address and version once gave it. Otherwise a version that was edited,
// beside a digest that was not, would give the old content with a warm cache, and an error with a cold one.
func (c *cache) blob(source lockfile.Source, pin lockfile.Pin) (data []byte, found bool) {
	if _, found = c.read("origins", origin(source, pin)); !found {
		return nil, false
	}
	data, found = c.read("sha256", pin.Digest)
	return data, found && Digest(data) == pin.Digest
}

func (c *cache) putBlob(source lockfile.Source, pin lockfile.Pin, data []byte) {
	c.write("sha256", pin.Digest, data)
	c.write("origins", origin(source, pin), nil)
}

// origin leaves out the range, since several may select one version.
func origin(source lockfile.Source, pin lockfile.Pin) string {
	return Digest(fmt.Appendf(nil, "%q", []string{source.URL, source.Query, source.Repo, source.Chart, pin.Version, pin.Digest}))
}

// lastDownload is what an exact version resolved to, so that one with no pin needs no network either.
func (c *cache) lastDownload(source lockfile.Source) (pin lockfile.Pin) {
	data, _ := c.read("versions", Digest([]byte(source.String())))
	_ = json.Unmarshal(data, &pin) // a missing or damaged entry gives no pin
	return pin
}

func (c *cache) setLastDownload(source lockfile.Source, pin lockfile.Pin) {
	data, _ := json.Marshal(pin) // it has only strings
	c.write("versions", Digest([]byte(source.String())), data)
}

// A cached checkout is a folder with these two entries.
const checkoutFiles, checkoutSums = "files", "sums"

// checkout returns the folder of a commit's files. If it is not cached intact, fill writes them to an empty folder.
func (c *cache) checkout(commit string, fill func(dir string) error) (string, error) {
	entry := c.path("git", commit)
	if c.dir != "" && isIntact(entry) {
		return userfile.RealPath(filepath.Join(entry, checkoutFiles))
	}
	work, err := c.workFolder()
	if err != nil {
		return "", err
	}
	files := filepath.Join(work, checkoutFiles)
	if err := errors.Join(os.Mkdir(files, 0o700), fill(files)); err != nil {
		return "", err
	}
	stats, statsErr := sumTree(files, false)
	contents, contentsErr := sumTree(files, true)
	if err := errors.Join(statsErr, contentsErr, os.WriteFile(filepath.Join(work, checkoutSums), []byte(stats+" "+contents), 0o600)); err != nil {
		return "", err
	}
	// Another process may have stored the same commit meanwhile, and be reading it.
	if c.dir != "" && (isIntact(entry) || os.RemoveAll(entry) == nil && os.Rename(work, entry) == nil) {
		work = entry
	}
	return userfile.RealPath(filepath.Join(work, checkoutFiles))
}

// workFolder is in the cache if that is writable, so that a rename can publish it. close removes it.
func (c *cache) workFolder() (dir string, err error) {
	if c.dir != "" && os.MkdirAll(filepath.Join(c.dir, "git"), 0o700) == nil {
		c.removeAbandoned()
		dir, _ = os.MkdirTemp(filepath.Join(c.dir, "git"), partial)
	}
	if dir == "" {
		if dir, err = os.MkdirTemp("", "alchemy-git-"); err != nil {
			return "", fmt.Errorf("there is no writable folder for a checkout: %w", err)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.temporary = append(c.temporary, dir)
	return dir, nil
}

const partial = ".partial-"

// removeAbandoned removes the work folders of processes that were killed. No command uses one for a day.
func (c *cache) removeAbandoned() {
	entries, _ := os.ReadDir(filepath.Join(c.dir, "git"))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasPrefix(entry.Name(), partial) && time.Since(info.ModTime()) > 24*time.Hour {
			_ = os.RemoveAll(c.path("git", entry.Name()))
		}
	}
}

// isIntact reads the files' contents only if their sizes or times have changed, as after a copy of the cache.
func isIntact(entry string) bool {
	sums, err := os.ReadFile(filepath.Join(entry, checkoutSums))
	recordedStats, recordedContents, _ := strings.Cut(string(sums), " ")
	stats, statsErr := sumTree(filepath.Join(entry, checkoutFiles), false)
	if err != nil || statsErr != nil {
		return false
	}
	if stats == recordedStats {
		return true
	}
	if contents, err := sumTree(filepath.Join(entry, checkoutFiles), true); err != nil || contents != recordedContents {
		return false
	}
	// With the new times recorded, the next command need not read the contents again.
	_ = userfile.Write(filepath.Join(entry, checkoutSums), []byte(stats+" "+recordedContents), 0o600)
	return true
}

// sumTree hashes the names and sizes of the files in a folder, and either their contents or their times.
func sumTree(dir string, ofContents bool) (string, error) {
	sum := sha256.New()
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		fmt.Fprintf(sum, "%q %d\n", path[len(dir):], info.Size())
		switch {
		case !ofContents:
			fmt.Fprintln(sum, info.ModTime().UnixNano())
			return nil
		case !info.Mode().IsRegular():
			target, err := os.Readlink(path)
			fmt.Fprintln(sum, target)
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = io.Copy(sum, file)
		return err
	})
	return fmt.Sprintf("%x", sum.Sum(nil)), err
}
