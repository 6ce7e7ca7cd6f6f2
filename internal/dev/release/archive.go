package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// archiveTime is fixed so that the same source gives the same checksums. Zip cannot hold a time before 1980.
var archiveTime = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// member is a file that goes into an archive, where it has that name.
type member struct {
	path, name string
	mode       fs.FileMode
}

// documents are the files beside the program: the README, and the changelog, manual and examples that it links to.
func documents() (members []member, err error) {
	for _, root := range []string{"LICENSE", "README.md", "CHANGELOG.md", "docs", "examples"} {
		err = errors.Join(err, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				members = append(members, member{path, filepath.ToSlash(path), 0o644})
			}
			return err
		}))
	}
	return members, err
}

func writeArchive(path string, pack func(io.Writer, []member) error, members []member) error {
	var archive bytes.Buffer
	if err := pack(&archive, members); err != nil {
		return err
	}
	return os.WriteFile(path, archive.Bytes(), 0o644)
}

func packTarGz(w io.Writer, members []member) error {
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	for _, m := range members {
		content, err := os.ReadFile(m.path)
		if err != nil {
			return err
		}
		header := &tar.Header{Name: m.name, Mode: int64(m.mode), Size: int64(len(content)), ModTime: archiveTime}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write(content); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}

func packZip(w io.Writer, members []member) error {
	archive := zip.NewWriter(w)
	for _, m := range members {
		content, err := os.ReadFile(m.path)
		if err != nil {
			return err
		}
		header := &zip.FileHeader{Name: m.name, Method: zip.Deflate, Modified: archiveTime}
		header.SetMode(m.mode)
		file, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := file.Write(content); err != nil {
			return err
		}
	}
	return archive.Close()
}

// writeChecksums uses the format that sha256sum --check reads.
func writeChecksums(path string, archives []string) error {
	var lines []byte
	for _, archive := range archives {
		content, err := os.ReadFile(archive)
		if err != nil {
			return err
		}
		lines = fmt.Appendf(lines, "%x  %s\n", sha256.Sum256(content), filepath.Base(archive))
	}
	return os.WriteFile(path, lines, 0o644)
}
