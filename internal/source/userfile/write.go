package userfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Write replaces a file in one step, so that no reader and no crash sees a part of it.
// An existing file keeps its permissions, and a symbolic link stays a link.
func Write(path string, data []byte, permissions fs.FileMode) error {
	path = Resolve(path)
	if info, err := os.Stat(path); err == nil {
		permissions = info.Mode().Perm()
	}
	temporary, err := os.CreateTemp(filepath.Dir(path), ".partial-")
	if err != nil {
		return err
	}
	defer os.Remove(temporary.Name())
	_, err = temporary.Write(data)
	if err := errors.Join(err, temporary.Chmod(permissions), temporary.Close()); err != nil {
		return err
	}
	return os.Rename(temporary.Name(), path)
}
