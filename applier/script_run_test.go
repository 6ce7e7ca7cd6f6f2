package applier_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/compiler"
	"github.com/alchemy/alchemy/internal/dev/testcluster"
	"github.com/alchemy/alchemy/schema"
)

// scriptRun is one run of the applier, which a script can pause, resume and kill.
type scriptRun struct {
	stack schema.Stack
	proxy *testcluster.Proxy
	// interrupt is the first Ctrl-C.
	interrupt func()

	stopped, killed atomic.Bool
	// paused is closed when the run has reached its pause, and resumed when the script lets it go on.
	paused, resumed chan struct{}
	ended           chan error

	mu     sync.Mutex
	output strings.Builder
}

func (r *scriptRun) print(values ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	fmt.Fprintln(&r.output, values...)
}

// pauseAfter stops the run as SIGSTOP would, at the first write that matches: the server takes
// what is in flight, but the run hears no answer, and does not renew its Lease.
func (r *scriptRun) pauseAfter(write *regexp.Regexp) func(testcluster.Request) testcluster.Fault {
	return func(request testcluster.Request) testcluster.Fault {
		first := request.IsWrite() && write.MatchString(describe(request)) && !r.stopped.Swap(true)
		if !first && r.stopped.Load() && strings.Contains(request.Path, "/leases") {
			<-r.resumed
		}
		if r.killed.Load() {
			return testcluster.Fault{Status: http.StatusBadRequest}
		}
		return testcluster.Fault{Answered: func(int) {
			if first {
				close(r.paused)
			}
			if r.stopped.Load() {
				<-r.resumed
			}
		}}
	}
}

// start takes the words VERB FILE FLAGS. pause is "question", a pattern for a write, or empty.
func (s *script) start(pause string, words []string) *scriptRun {
	r := &scriptRun{proxy: s.cluster.Proxy(s.t), paused: make(chan struct{}), resumed: make(chan struct{}), ended: make(chan error, 1)}
	options := applier.Options{
		Kubeconfig: r.proxy.Kubeconfig,
		Secret:     func(_ context.Context, name string) (string, error) { return s.Getenv(name), nil },
		Events:     func(e applier.Event) { r.print(e.Type, e.Resource, e.Message) },
		Approve: func(changes *applier.Changes) error {
			r.print(summary(changes))
			if pause == "question" && !r.stopped.Swap(true) {
				close(r.paused)
				<-r.resumed
			}
			return nil
		},
	}
	if pause != "question" && pause != "" {
		r.proxy.Intercept(r.pauseAfter(regexp.MustCompile(pause)))
	}
	var compile compiler.Options
	var drift applier.DriftOptions
	flags := flag.NewFlagSet("alchemy", flag.ContinueOnError)
	flags.StringVar(&compile.Stage, "stage", "", "")
	flags.Func("set", "", func(param string) error { compile.Set = append(compile.Set, param); return nil })
	flags.Func("only", "", func(id string) error { options.Only = append(options.Only, id); return nil })
	flags.BoolVar(&options.TakeOver, "take-over", false, "")
	flags.BoolVar(&options.Force, "force", false, "")
	flags.BoolVar(&options.NoHooks, "no-hooks", false, "")
	flags.BoolVar(&options.Recreate, "recreate", false, "")
	flags.BoolVar(&options.AllowEmpty, "allow-empty", false, "")
	flags.BoolVar(&options.AllowDataLoss, "allow-data-loss", false, "")
	flags.DurationVar(&options.WaitTimeout, "wait-timeout", 0, "")
	flags.DurationVar(&options.RetryTimeout, "retry-timeout", 0, "")
	flags.BoolVar(&drift.Repair, "repair", false, "")
	flags.BoolVar(&drift.Revert, "revert", false, "")
	s.Check(flags.Parse(words[2:]))

	plan, err := compiler.Compile(s.t.Context(), s.MkAbs(words[1]), compile)
	s.Check(err)
	r.stack = plan.Stack
	ctx, cancel := context.WithCancel(s.t.Context())
	r.interrupt = cancel
	go func() { r.ended <- r.do(ctx, applier.New(options), words[0], plan, drift) }()
	return r
}

func (r *scriptRun) do(ctx context.Context, a *applier.Applier, verb string, plan *schema.Plan, o applier.DriftOptions) error {
	switch verb {
	case "apply":
		_, err := a.Apply(ctx, plan)
		return err
	case "destroy":
		_, err := a.Destroy(ctx, plan)
		return err
	case "test":
		results, err := a.Test(ctx, plan, "")
		for _, result := range results {
			r.print("test:", result.Resource, result.ObjectRef, "passed:", result.Passed)
		}
		return err
	case "rollback":
		_, err := a.Rollback(ctx, plan.Stack, applier.RollbackOptions{})
		return err
	case "drift":
		report, err := a.Drift(ctx, plan, o)
		if report != nil {
			for _, object := range report.Objects {
				r.print("drift:", object.ObjectRef, "mended:", object.Repaired, object.Note)
			}
		}
		return err
	}
	return errors.New("alchemy cannot " + verb)
}

// finish waits for the run's end, and prints its events and its error.
func (s *script) finish(r *scriptRun) error {
	err := <-r.ended
	if s.last = r; err != nil {
		r.print("error:", err)
		fmt.Fprintln(s.Stderr(), err)
	}
	fmt.Fprint(s.Stdout(), r.output.String())
	if write := writeWithPlaceholder(r.proxy.Requests()); write != "" {
		s.Fatalf("%s holds a stand-in", write)
	}
	return err
}

// placeholder matches the text that stands for an unknown value, plain or at any offset in base64.
var placeholder = regexp.MustCompile(`(?i:knownafterapply)|a25vd25hZnRlcmFwcGx5|tub3duYWZ0ZXJhcHBs|rbm93bmFmdGVyYXBwbH`)

func writeWithPlaceholder(requests []testcluster.Request) string {
	for _, r := range requests {
		if r.IsWrite() && placeholder.Match(r.Body) {
			return describe(r)
		}
	}
	return ""
}

func (s *script) expect(failure bool, err error) {
	if failure && err == nil {
		s.Fatalf("the run succeeded")
	}
	if !failure {
		s.Check(err)
	}
}

func (s *script) alchemy(negated bool, args []string) { s.expect(negated, s.finish(s.start("", args))) }

func (s *script) try(_ bool, args []string) { _ = s.finish(s.start("", args[1:])) }

func (s *script) until(_ bool, args []string) {
	s.paused = s.start(args[0], args[2:])
	select {
	case <-s.paused.paused:
	case err := <-s.paused.ended:
		s.Fatalf("the run ended before its pause: %v\n%s", err, &s.paused.output)
	case <-time.After(3 * time.Minute):
		s.Fatalf("the run never reached its pause")
	}
}

func (s *script) resume(negated bool, args []string) {
	close(s.paused.resumed)
	if err := s.finish(s.paused); len(args) == 0 {
		s.expect(negated, err)
	}
}

func (s *script) interrupt(bool, []string) { s.paused.interrupt() }

func (s *script) crash(bool, []string) {
	s.paused.killed.Store(true)
	s.paused.interrupt() // or it would wait on for what it can no longer see
	close(s.paused.resumed)
	s.expect(true, s.finish(s.paused))
	s.Check(s.expireLease(s.paused.stack.State.Namespace, s.paused.stack.Name, s.paused.stack.Stage))
}
