package main

import (
	"bytes"
	"encoding/base64"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/alchemy/alchemy/internal/dev/testcluster"
	"github.com/alchemy/alchemy/internal/secret/sops/sopstest"
)

func TestMain(m *testing.M) {
	testscript.Main(withCluster{m}, map[string]func(){"alchemy": main})
}

// withCluster stops the shared cluster after the tests.
type withCluster struct{ m *testing.M }

func (w withCluster) Run() int { return testcluster.Main(w.m) }

// TestOffline runs the scripts that need no cluster.
func TestOffline(t *testing.T) {
	testscript.Run(t, scriptParams("testdata/offline"))
}

// TestCluster runs the scripts that need a cluster. They share one, and each has
// a namespace of its own, which stands for $NS in its commands and its files.
func TestCluster(t *testing.T) {
	testscript.Run(t, withNamespaces(t, scriptParams("testdata/cluster")))
}

func withNamespaces(t *testing.T, params testscript.Params) testscript.Params {
	cluster := testcluster.Shared(t)
	sopstest.Install(t)
	params.Cmds["kube"] = kubeCommand(cluster)
	params.Cmds["pods"] = podsCommand(cluster)
	isolate := params.Setup
	params.Setup = func(env *testscript.Env) error {
		namespace := cluster.Namespace(t)
		err := isolate(env)
		env.Setenv("NS", namespace)
		env.Setenv("KUBECONFIG", cluster.Kubeconfig)
		return errors.Join(err, replaceInFiles(env.WorkDir, "$NS", namespace))
	}
	return params
}

// scriptParams sets up the scripts in a folder. UPDATE_GOLDEN=1 rewrites the files that they compare with.
func scriptParams(dir string) testscript.Params {
	return testscript.Params{
		Dir:           dir,
		UpdateScripts: os.Getenv("UPDATE_GOLDEN") != "",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "capture": capture, "replace": replace, "hides": hides, "finally": finally, "follow": follow,
		},
		Setup: func(env *testscript.Env) error {
			home := filepath.Join(env.WorkDir, ".home")
			env.Setenv("HOME", home)
			env.Setenv("LocalAppData", home)
			env.Setenv("KUBECONFIG", os.DevNull)
			env.Setenv("GORACE", "atexit_sleep_ms=0") // or every command takes a second under -race
			env.Setenv("KUBEBUILDER_ASSETS", os.Getenv("KUBEBUILDER_ASSETS"))
			docs, err := filepath.Abs("../../docs")
			env.Setenv("DOCS", docs)
			return errors.Join(err, os.Mkdir(home, 0o700))
		},
	}
}

func replaceInFiles(dir, old, with string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		return os.WriteFile(path, bytes.ReplaceAll(data, []byte(old), []byte(with)), 0o600)
	})
}

// exits runs a program and checks its exit code: exits CODE PROGRAM ARGS...
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	var exit *exec.ExitError
	if err := ts.Exec(args[1], args[2:]...); errors.As(err, &exit) {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// finally runs a program when the script ends, however it ends: finally PROGRAM ARGS...
func finally(ts *testscript.TestScript, _ bool, args []string) {
	ts.Defer(func() { _ = ts.Exec(args[0], args[1:]...) })
}

// capture sets a variable to what a pattern's group matches in standard output: capture NAME PATTERN
func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("no match for %s", args[1])
	}
	ts.Setenv(args[0], match[1])
}

// replace edits a file: replace FILE OLD NEW
func replace(ts *testscript.TestScript, _ bool, args []string) {
	text := ts.ReadFile(args[0])
	if !strings.Contains(text, args[1]) {
		ts.Fatalf("%s lacks %q", args[0], args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(text, args[1], args[2])), 0o600))
}

// hides checks that the last command printed something, and none of the words in $SECRETS, plain or in base64.
func hides(ts *testscript.TestScript, _ bool, _ []string) {
	printed := ts.ReadFile("stdout") + ts.ReadFile("stderr")
	secrets := strings.Fields(ts.Getenv("SECRETS"))
	if printed == "" || len(secrets) == 0 {
		ts.Fatalf("there is nothing to check")
	}
	for _, secret := range secrets {
		for _, form := range []string{secret, base64.RawStdEncoding.EncodeToString([]byte(secret))} {
			if strings.Contains(printed, form) {
				ts.Fatalf("%s shows as %s", secret, form)
			}
		}
	}
}
