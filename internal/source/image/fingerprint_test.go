package image

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/alchemy/alchemy/schema"
)

func TestFingerprintFollowsWhatTheBuildReads(t *testing.T) {
	for kind, c := range map[string]struct {
		source       schema.ImageSource
		files        files
		read, unread files
	}{
		"go": {goSource, goFiles, files{
			"cmd/api/more.go":   "package main\n",
			"greeting/text.txt": "goodbye",
			"lib/lib.go":        "package lib\n\nconst Name = \"moon\"\n",
			"go.mod":            goFiles["go.mod"] + "\ngodebug panicnil=1\n",
			"go.sum":            "\n",
		}, files{
			"cmd/api/README.md":       "words",
			"cmd/api/main_test.go":    "package main\n",
			"cmd/api/main_windows.go": "package main\n",
			"unused/unused.go":        "package unused\n",
		}},
		"script": {scriptSource, scriptFiles, files{
			"src/greeting.ts":         "export const text = 'goodbye'\n",
			"node_modules/dep/lib.js": "module.exports = 2\n",
			"tsconfig.json":           `{"compilerOptions": {"alwaysStrict": true}}`,
		}, files{
			"src/README.md":               "words",
			"src/unused.ts":               "export {}\n",
			"src/greeting.ts":             "\ufeff// A comment.\r\nexport const text = 'hello'\r\n",
			"node_modules/other/index.js": "",
		}},
		"context": {contextSource, contextFiles, files{
			"api/app.txt":                 "two",
			"api/empty":                   "",
			"api/tmp/keep":                "changed",
			"api/Dockerfile":              "FROM scratch\n",
			"api/.dockerignore":           "app.txt",
			"api/Dockerfile.dockerignore": "app.txt",
		}, files{
			"api/debug.log":     "noise",
			"api/tmp/junk":      "noise",
			"api/.dockerignore": contextFiles["api/.dockerignore"] + "absent\n",
			"README.md":         "words",
		}},
	} {
		t.Run(kind, func(t *testing.T) {
			dir := checkout(t, c.files)
			for name := range c.files {
				must(t, os.Chtimes(filepath.Join(dir, name), time.Unix(1e9, 0), time.Unix(1e9, 0)))
			}
			first := fingerprinted(t, dir, c.source).Fingerprint
			for want, edits := range map[bool]files{true: c.read, false: c.unread} {
				for name, content := range edits {
					second := fingerprinted(t, checkout(t, c.files, files{name: content}), c.source).Fingerprint
					if changed := first != second; changed != want {
						t.Errorf("after writing %s in another checkout: changed is %v, want %v", name, changed, want)
					}
				}
			}
		})
	}
}

func TestFingerprintFollowsSettings(t *testing.T) {
	dir := checkout(t, goFiles, scriptFiles, contextFiles, files{"Other": "FROM scratch\n"})
	seen := map[string]schema.ImageSource{}
	for _, s := range []schema.ImageSource{
		goSource,
		{Main: goSource.Main, BaseImage: "scratch", Platform: "linux/arm64"},
		{Main: goSource.Main, BaseImage: "127.0.0.1:1/base", Platform: "linux/amd64"},
		scriptSource,
		{Main: scriptSource.Main, BaseImage: "scratch", Platform: "linux/arm64"},
		{Main: scriptSource.Main, BaseImage: "127.0.0.1:1/base", Platform: "linux/amd64"},
		contextSource,
		{Context: "./api", Platform: "linux/amd64"},
		{Context: "./api", Platform: "linux/arm64"},
		{Context: "./api", Platform: "linux/amd64", Dockerfile: "./Other"},
		{Context: "./api", Platform: "linux/amd64", BuildArgs: map[string]string{"A": "1 B=2"}},
		{Context: "./api", Platform: "linux/amd64", BuildArgs: map[string]string{"A": "1", "B": "2"}},
	} {
		got := fingerprinted(t, dir, s).Fingerprint
		if other, ok := seen[got]; ok {
			t.Errorf("%+v has the fingerprint of %+v", s, other)
		}
		seen[got] = s
	}
}

func TestFingerprintOfModesAndLinks(t *testing.T) {
	dir := checkout(t, contextFiles)
	last := fingerprinted(t, dir, contextSource).Fingerprint
	check := func(what string, err error, want bool) {
		t.Helper()
		must(t, err)
		next := fingerprinted(t, dir, contextSource).Fingerprint
		if changed := next != last; changed != want {
			t.Errorf("%s: changed is %v, want %v", what, changed, want)
		}
		last = next
	}
	check("another umask", os.Chmod(filepath.Join(dir, "api/app.txt"), 0o664), false)
	check("executable", os.Chmod(filepath.Join(dir, "api/app.txt"), 0o755), true)
	check("a link to its own folder", os.Symlink(".", filepath.Join(dir, "api/loop")), true)
	link := filepath.Join(t.TempDir(), "link")
	err := os.Symlink(dir, link)
	dir = link
	check("the checkout reached through a link", err, false)
}

func TestBadSources(t *testing.T) {
	dir := checkout(t, goFiles, contextFiles, files{
		"app.py": "", "bad/main.go": "package main\n\nimport \"example.test/app/absent\"\n",
		"syntax.ts": "\nconst = 1\n", "needs.js": "require('left-out')\n",
		"ignore/Dockerfile": "", "ignore/.dockerignore": "[",
	})
	for want, s := range map[string]schema.ImageSource{
		"main ./absent does not exist":        {Main: "./absent"},
		"neither a Go package nor":            {Main: "./app.py"},
		"its package is not named main":       {Main: "./greeting"},
		"main.go:3:8":                         {Main: "./bad/main.go"},
		"syntax.ts:2:6":                       {Main: "./syntax.ts"},
		`Could not resolve "left-out"`:        {Main: "./needs.js"},
		"baseImage: could not parse":          {Main: "./cmd/api", BaseImage: "Not An Image"},
		"Linux images only":                   {Main: "./cmd/api", Platform: "windows/amd64"},
		`platform "arm64" is not of the form`: {Main: "./cmd/api", Platform: "arm64"},
		"exactly one of":                      {Main: "./cmd/api", Context: "./api"},
		"context ./app.py is not a folder":    {Context: "./app.py"},
		"Dockerfile does not exist":           {Context: "./lib"},
		"dockerfile ./lib is a folder":        {Context: "./api", Dockerfile: "./lib"},
		".dockerignore: syntax error":         {Context: "./ignore"},
		`"A=B" is not a name`:                 {Context: "./api", BuildArgs: map[string]string{"A=B": ""}},
	} {
		if s.Platform == "" {
			s.Platform = "linux/amd64"
		}
		_, err := Fingerprint(t.Context(), dir, s)
		wantError(t, err, want)
	}
}
