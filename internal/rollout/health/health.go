// Package health decides from an object's body alone whether it is ready: by a user's CEL rule, or by its conditions.
package health

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/source/manifest"
	"github.com/alchemy/alchemy/schema"
)

// State is the outcome of a check.
type State int

// The states. Stalled may yet clear, and Failed will not.
const (
	NotYet State = iota
	Ready
	Stalled
	Failed
)

// Result is a State and its reason.
type Result struct {
	State  State
	Reason string
}

// NotObserved is the reason for a status that is older than the spec.
const NotObserved = "its controller has not seen the change yet"

// Rule is a compiled schema.HealthRule.
type Rule struct {
	matches       func(schema.Object) bool
	ready, failed *Expression
}

// Rules are in order of precedence.
type Rules []Rule

// Compile fails if a target or an expression is invalid.
func Compile(written []schema.HealthRule) (Rules, error) {
	rules := make(Rules, len(written))
	for i, w := range written {
		var errs [3]error
		rules[i].matches, errs[0] = manifest.Matcher(w.Target)
		rules[i].ready, errs[1] = CompileExpression(w.Ready)
		if w.Failed != "" {
			rules[i].failed, errs[2] = CompileExpression(w.Failed)
		}
		if err := errors.Join(errs[:]...); err != nil {
			return nil, fmt.Errorf("a health rule is invalid: %w", err)
		}
	}
	return rules, nil
}

// For keeps the rules that may target an object, as far as its type and its name can tell.
func For(rules []schema.HealthRule, key object.Key, version string) []schema.HealthRule {
	return slices.DeleteFunc(slices.Clone(rules), func(rule schema.HealthRule) bool { return !manifest.MayMatch(rule.Target, key, version) })
}

// Check applies the first rule that targets the object, and reports whether there is one.
func (rules Rules) Check(body map[string]any) (Result, bool) {
	for _, rule := range rules {
		if rule.matches(schema.Object{Body: body}) {
			return rule.check(body), true
		}
	}
	return Result{}, false
}

func (r Rule) check(body map[string]any) Result {
	if IsStale(body) {
		return Result{NotYet, NotObserved}
	}
	if r.failed != nil {
		if failed, err := r.failed.eval(body); err != nil {
			return r.failed.errorResult(err)
		} else if failed {
			return Result{Failed, "its health check says so: " + r.failed.String()}
		}
	}
	if ready, err := r.ready.eval(body); err != nil {
		return r.ready.errorResult(err)
	} else if !ready {
		return Result{NotYet, "waiting for " + r.ready.String()}
	}
	return Result{State: Ready}
}

// IsStale reports whether the object's status describes an earlier spec.
func IsStale(body map[string]any) bool {
	observed, reported := observedGeneration(object.Field[map[string]any](body, "status"))
	// A workload's controller always reports it, so there its absence means that the controller has not run.
	return (reported || object.KeyOf(body).Is(object.Revisioned...)) && observed != generationOf(body)
}

func generationOf(body map[string]any) int64 {
	return object.Field[int64](body, "metadata", "generation")
}

// observedGeneration reads that field of a status or a condition. Some controllers write it as text.
func observedGeneration(parent map[string]any) (generation int64, reported bool) {
	generation, err := strconv.ParseInt(fmt.Sprint(parent["observedGeneration"]), 10, 64)
	return generation, err == nil
}
