package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func compileSmall(t target, version, binary string) error {
	return os.WriteFile(binary, []byte(t.String()+" "+version), 0o600)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return content
}

func describe(t *testing.T, name string, info fs.FileInfo, r io.Reader) string {
	content, err := io.ReadAll(r)
	must(t, err)
	return fmt.Sprintf("%s %o %s", name, info.Mode(), content)
}

func TestRelease(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("LICENSE", []byte("terms"), 0o600))
	must(t, os.WriteFile("README.md", []byte("words"), 0o600))
	must(t, os.WriteFile("CHANGELOG.md", []byte("news"), 0o600))
	must(t, os.CopyFS(".", fstest.MapFS{"docs/ci.md": {Data: []byte("page")}, "examples/shop/alchemy.yaml": {Data: []byte("stack")}}))
	must(t, release("v1.2.3", "", "dist", compileSmall))

	var got []string
	compressed, err := gzip.NewReader(bytes.NewReader(read(t, "dist/alchemy_v1.2.3_darwin_arm64.tar.gz")))
	must(t, err)
	for archive := tar.NewReader(compressed); ; {
		header, err := archive.Next()
		if err == io.EOF {
			break
		}
		must(t, err)
		got = append(got, describe(t, header.Name, header.FileInfo(), archive))
	}
	zipped, err := zip.OpenReader("dist/alchemy_v1.2.3_windows_amd64.zip")
	must(t, err)
	defer zipped.Close()
	for _, file := range zipped.File {
		content, err := file.Open()
		must(t, err)
		got = append(got, describe(t, file.Name, file.FileInfo(), content))
	}
	want := []string{
		"alchemy 755 darwin/arm64 v1.2.3", "LICENSE 644 terms", "README.md 644 words", "CHANGELOG.md 644 news", "docs/ci.md 644 page", "examples/shop/alchemy.yaml 644 stack",
		"alchemy.exe 755 windows/amd64 v1.2.3", "LICENSE 644 terms", "README.md 644 words", "CHANGELOG.md 644 news", "docs/ci.md 644 page", "examples/shop/alchemy.yaml 644 stack",
	}
	if !slices.Equal(got, want) {
		t.Errorf("the archives hold %q, want %q", got, want)
	}

	lines := slices.Collect(strings.Lines(string(read(t, "dist/checksums.txt"))))
	if len(lines) != 6 {
		t.Fatalf("want six checksums, got %q", lines)
	}
	for _, line := range lines {
		sum, name, _ := strings.Cut(strings.TrimSpace(line), "  ")
		if want := fmt.Sprintf("%x", sha256.Sum256(read(t, "dist/"+name))); sum != want {
			t.Errorf("%s has the checksum %s, not %s", name, want, sum)
		}
	}

	must(t, release("v1.2.3", "linux/amd64", "again", compileSmall))
	if got := string(read(t, "again/checksums.txt")); got != lines[0] {
		t.Errorf("a second release of one target gave %q, want %q", got, lines[0])
	}
}

func TestBadFlags(t *testing.T) {
	for _, c := range []struct{ version, targets, want string }{
		{"", "", "-version must be"},
		{"v1.2.3 -X a=b", "", "-version must be"},
		{"v1.2.3", "linux/amd64,plan9/386", `unknown target "plan9/386"`},
	} {
		if err := release(c.version, c.targets, t.TempDir(), compileSmall); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
