package kustomize

import (
	"crypto/rand"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/alchemy/alchemy/internal/source/userfile"
)

// mount is the user's files, or one checkout, as kustomize sees them: under a random top folder. A remote kustomization
// cannot name another mount's folder, so no path that it writes, or assembles with patches, leads to the user's files.
type mount struct {
	name         string
	root, shared userfile.Root

	mu sync.Mutex
	// folders hold the kustomizations. As in kustomize, each may read its own folder, wherever that is.
	folders []userfile.Root
}

func newMount(root, shared userfile.Root) *mount {
	if root.Dir != "" {
		shared = root
	}
	return &mount{name: rand.Text(), root: root, shared: shared}
}

const separator = string(filepath.Separator)

// virtual is the path that kustomize sees for an absolute one.
func (m *mount) virtual(path string) string {
	volume := filepath.VolumeName(path)
	return filepath.Join(volume+separator, m.name, path[len(volume):])
}

// actual undoes virtual. It fails for a path that is not in this mount.
func (m *mount) actual(virtual string) (path string, ok bool) {
	volume := filepath.VolumeName(virtual)
	rest, ok := strings.CutPrefix(filepath.Clean(virtual)[len(volume):]+separator, separator+m.name+separator)
	return filepath.Join(volume+separator, rest), ok
}

// enter lets a kustomization read its own folder, unless that is under .git or outside the root.
func (m *mount) enter(dir string) error {
	if m.shared.Contains(dir) || m.root.Dir != "" {
		return m.shared.Check(dir)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.folders = append(m.folders, userfile.Root{Dir: dir})
	return nil
}

// check fails for a file that no kustomization of this mount may read.
func (m *mount) check(path string) error {
	err := m.shared.Check(path)
	m.mu.Lock()
	defer m.mu.Unlock()
	if err != nil && !m.shared.Contains(path) && slices.ContainsFunc(m.folders, func(r userfile.Root) bool { return r.Check(path) == nil }) {
		return nil
	}
	return err
}

func (m *mount) read(path string) ([]byte, error) {
	if err := m.check(path); err != nil {
		return nil, err
	}
	return userfile.Read(path)
}
