package sandbox

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

// createHeld creates an empty file that counts as held until this process, and each child that is given it, has closed it.
func createHeld(path string) (*os.File, error) { return openAsOnlyWriter(path, windows.CREATE_ALWAYS) }

func isHeld(path string) bool {
	file, err := openAsOnlyWriter(path, windows.OPEN_EXISTING)
	if err == nil {
		file.Close()
	}
	return errors.Is(err, windows.ERROR_SHARING_VIOLATION)
}

func openAsOnlyWriter(path string, disposition uint32) (*os.File, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return nil, err
	}
	handle, err := windows.CreateFile(name, windows.GENERIC_WRITE, windows.FILE_SHARE_READ, nil, disposition, windows.FILE_ATTRIBUTE_NORMAL, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(handle), path), nil
}
