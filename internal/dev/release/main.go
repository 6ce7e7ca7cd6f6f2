// Command release builds Alchemy's release archives and their checksums. Run it from the top of the checkout.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	allTargets = []target{
		{"linux", "amd64"}, {"linux", "arm64"},
		{"darwin", "amd64"}, {"darwin", "arm64"},
		{"windows", "amd64"}, {"windows", "arm64"},
	}
	// A version goes into file names and linker flags.
	versionPattern = regexp.MustCompile(`^v\d+\.\d+\.\d+[-+.0-9A-Za-z]*$`)
)

type target struct{ os, arch string }

func (t target) String() string { return t.os + "/" + t.arch }

func main() {
	version := flag.String("version", "", "the release's version, such as v1.2.3 (required)")
	targets := flag.String("targets", "", fmt.Sprint("comma-separated targets (default: all of ", allTargets, ")"))
	out := flag.String("out", "dist", "the folder to write to")
	flag.Parse()
	err := errors.New("release takes flags only")
	if flag.NArg() == 0 {
		err = release(*version, *targets, *out, compile)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func release(version, targetList, out string, compile func(t target, version, binary string) error) error {
	if !versionPattern.MatchString(version) {
		return fmt.Errorf("-version must be like v1.2.3, not %q", version)
	}
	targets, err := parseTargets(targetList)
	if err != nil {
		return err
	}
	docs, err := documents()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "alchemy-release-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	var archives []string
	for _, t := range targets {
		program, extension, pack := "alchemy", ".tar.gz", packTarGz
		if t.os == "windows" {
			program, extension, pack = "alchemy.exe", ".zip", packZip
		}
		binary := filepath.Join(scratch, program)
		if err := compile(t, version, binary); err != nil {
			return fmt.Errorf("building for %s: %w", t, err)
		}
		archive := filepath.Join(out, fmt.Sprintf("alchemy_%s_%s_%s%s", version, t.os, t.arch, extension))
		if err := writeArchive(archive, pack, append([]member{{binary, program, 0o755}}, docs...)); err != nil {
			return err
		}
		fmt.Println(archive)
		archives = append(archives, archive)
	}
	return writeChecksums(filepath.Join(out, "checksums.txt"), archives)
}

func parseTargets(list string) ([]target, error) {
	if list == "" {
		return allTargets, nil
	}
	var targets []target
	for name := range strings.SplitSeq(list, ",") {
		i := slices.IndexFunc(allTargets, func(t target) bool { return t.String() == name })
		if i < 0 {
			return nil, fmt.Errorf("unknown target %q: the targets are %v", name, allTargets)
		}
		targets = append(targets, allTargets[i])
	}
	return targets, nil
}

func compile(t target, version, binary string) error {
	cmd := exec.Command("go", "build", "-trimpath", "-ldflags", "-s -w -X main.version="+version, "-o", binary, "./cmd/alchemy")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+t.os, "GOARCH="+t.arch)
	cmd.Stderr = os.Stderr
	return cmd.Run()
}
