package usercue

import (
	"context"
	"path/filepath"
	"sync/atomic"

	"github.com/alchemy/alchemy/compiler/internal/digest"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/internal/source/limit"
	"github.com/alchemy/alchemy/schema"
)

// Stack is a stack that is written in CUE.
type Stack struct {
	Address
	// SettingsOnly lets the resources be cut out, if the stack does not compile with them.
	SettingsOnly bool
	// Reading tells one reading of the files from the next, so that a worker may keep what it has parsed.
	Reading int64
}

var readings atomic.Int64

// OpenStack takes the file or package at path, in the folder dir.
func OpenStack(dir, path string) (Stack, error) {
	argument := "./" + filepath.Base(path)
	if path == dir {
		argument = folderArgument(dir)
	}
	a, err := newAddress(dir, argument, schema.Position{File: path})
	return Stack{Address: a, Reading: readings.Add(1)}, err
}

// Data is what a stack evaluates to.
type Data struct {
	// Root is nil if nothing could be read.
	Root        *tree.Node
	Diagnostics []tree.Diagnostic
	// Files are those of the package and of all that it imports.
	Files []string
	// HasRules is false for a package that Validator could find nothing against.
	HasRules bool
}

// Evaluate unifies the stage and the overridden params into the stack, and exports it.
func (s Stack) Evaluate(ctx context.Context, stage string, params *tree.Node) Data {
	return s.ask(ctx, question{Stack: s, Stage: stage, Params: params})
}

// Validator checks the stack as it has become, with its stage, references and defaults, against the package's
// constraints. final holds the top-level fields and the resources to validate.
func (s Stack) Validator(ctx context.Context, stage string, params, final *tree.Node) []tree.Diagnostic {
	return s.ask(ctx, question{Stack: s, Stage: stage, Params: params, Final: final}).Diagnostics
}

type question struct {
	Stack         Stack
	Stage         string
	Params, Final *tree.Node
}

var stackJob = limit.NewJob("cue-stack", new(evaluator).answer)

func init() { stackJob.Serve() }

func (s Stack) ask(ctx context.Context, q question) Data {
	data, err := stackJob.Run(ctx, q, nil)
	if err != nil {
		return Data{Diagnostics: Failure(s.At, err)}
	}
	return data
}

// evaluator is a worker's memory of its last question, since the next is most often about the same stage.
type evaluator struct {
	key  string
	last *evaluation
}

func (w *evaluator) answer(q question, _ limit.Ask) (Data, error) {
	if key := digest.Of([]any{q.Stack, q.Stage, q.Params}); key != w.key {
		*w = evaluator{}
		s, diags := loadStack(q.Stack.Address)
		if len(diags) > 0 {
			return Data{Diagnostics: diags}, nil
		}
		evaluate := s.evaluate
		if q.Stack.SettingsOnly {
			evaluate = s.evaluateSettings
		}
		w.key, w.last = key, evaluate(q.Stage, q.Params)
	}
	if q.Final != nil {
		last := w.last
		*w = evaluator{}
		return Data{Diagnostics: last.validate(q.Final)}, nil
	}
	return Data{Root: w.last.Root, Diagnostics: w.last.Diagnostics, Files: w.last.stack.Files(), HasRules: !w.last.stack.isOnlyData()}, nil
}
