package applier_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/jsonpath"

	"github.com/alchemy/alchemy/internal/dev/testcluster"
)

// TestRules runs the scripts in testdata/rules, which has a folder for each rule. Its README lists their commands.
func TestRules(t *testing.T) {
	t.Parallel()
	folders, err := filepath.Glob("testdata/rules/*-*")
	if err != nil || len(folders) == 0 {
		t.Fatalf("no scripts: %v", err)
	}
	for _, folder := range folders {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			t.Parallel()
			testscript.Run(t, testscript.Params{Dir: folder, Setup: setUpScript, Cmds: scriptCommands})
		})
	}
}

// script is what the commands of one script share.
type script struct {
	*testscript.TestScript
	admin
	t testing.TB
	// paused is the run that `until` left, and last is the one that ended last.
	paused, last *scriptRun
}

type scriptKey struct{}

var scriptCommands = map[string]func(*testscript.TestScript, bool, []string){
	"alchemy":   scriptCommand((*script).alchemy),
	"try":       scriptCommand((*script).try),
	"until":     scriptCommand((*script).until),
	"resume":    scriptCommand((*script).resume),
	"interrupt": scriptCommand((*script).interrupt),
	"crash":     scriptCommand((*script).crash),
	"wrote":     scriptCommand((*script).wrote),
	"kube":      scriptCommand((*script).kube),
	"live":      scriptCommand((*script).live),
	"count":     scriptCommand((*script).count),
}

func scriptCommand(do func(s *script, negated bool, args []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		s := ts.Value(scriptKey{}).(*script)
		s.TestScript = ts
		do(s, negated, args)
	}
}

// setUpScript gives the script a namespace, $NS. It is also that of each stack's objects and state, unless the stack names another.
func setUpScript(env *testscript.Env) error {
	t := env.T().(testing.TB)
	cluster := testcluster.Bare(t)
	home := cluster.Namespace(t)
	env.Values[scriptKey{}] = &script{admin: admin{cluster, home}, t: t}
	env.Setenv("NS", home)
	return filepath.WalkDir(env.WorkDir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		has := func(field string) bool { return bytes.Contains(append([]byte("\n"), text...), []byte("\n"+field+":")) }
		if has("resources") && !has("namespace") {
			text = append(text, "namespace: $NS\n"...)
		}
		if has("resources") && !has("state") {
			text = append(text, "state: {namespace: $NS}\n"...)
		}
		return os.WriteFile(path, bytes.ReplaceAll(text, []byte("$NS"), []byte(home)), 0o600)
	})
}

func (s *script) kube(_ bool, args []string) {
	id, rest := s.id(args[1], args[2]), strings.Join(args[3:], " ")
	switch args[0] {
	case "create":
		s.Check(s.create(id, "someone", rest))
	case "claim":
		s.Check(s.create(id, "someone", pvcSpec))
	case "patch":
		s.Check(s.patch(id, rest))
	case "finish":
		s.finishNext(id)
	case "status":
		s.Check(s.patch(id, rest, "status"))
	case "dump":
		o, err := s.get(id)
		s.Check(err)
		text, err := o.MarshalJSON()
		s.Check(errors.Join(err, os.WriteFile(s.MkAbs(rest), text, 0o600)))
	case "delete":
		s.Check(s.delete(id))
	case "complete":
		s.Check(s.patch(id, completed, "status"))
	case "fail":
		s.Check(s.patch(id, broken, "status"))
	case "await-undeletable":
		for deadline := time.Now().Add(2 * time.Minute); s.delete(id, metav1.DryRunAll) == nil; time.Sleep(50 * time.Millisecond) {
			if time.Now().After(deadline) {
				s.Fatalf("%s can still be deleted", id)
			}
		}
	default:
		s.Fatalf("kube cannot %s", args[0])
	}
}

// finishNext completes, in the background, the next Job that is made under the name.
func (s *script) finishNext(id objectID) {
	before, err := s.get(id)
	s.Check(err)
	cluster := s.admin
	go func() {
		// If it never comes, the run that waits for it fails.
		_ = wait.PollUntilContextCancel(s.t.Context(), 50*time.Millisecond, true, func(context.Context) (bool, error) {
			job, _ := cluster.get(id)
			return job != nil && (before == nil || job.GetUID() != before.GetUID()) && cluster.patch(id, completed, "status") == nil, nil
		})
	}()
}

func (s *script) live(negated bool, args []string) {
	id := s.id(args[0], args[1])
	o, err := s.get(id)
	s.Check(err)
	switch {
	case negated && len(args) > 2:
		s.Fatalf("! live takes no field")
	case negated && o != nil:
		s.Fatalf("%s still exists", id)
	case !negated && o == nil:
		s.Fatalf("%s is gone", id)
	case len(args) > 2:
		var got strings.Builder
		query := jsonpath.New("").AllowMissingKeys(true)
		s.Check(errors.Join(query.Parse("{"+args[2]+"}"), query.Execute(&got, o.Object)))
		if got.String() != args[3] {
			s.Fatalf("%s of %s is %q, want %q", args[2], id, &got, args[3])
		}
	}
}

func (s *script) count(_ bool, args []string) {
	list, err := s.api(args[0], s.home).List(s.t.Context(), metav1.ListOptions{})
	s.Check(err)
	if got := len(list.Items); fmt.Sprint(got) != args[1] {
		s.Fatalf("there are %d, want %s", got, args[1])
	}
}

func (s *script) wrote(negated bool, args []string) {
	var writes []string
	for _, r := range s.last.proxy.Requests() {
		if r.IsWrite() {
			writes = append(writes, describe(r))
		}
	}
	all := strings.Join(writes, "\n")
	if regexp.MustCompile("(?m)"+args[0]).MatchString(all) == negated {
		s.Fatalf("the run's writes were:\n%s", all)
	}
}
