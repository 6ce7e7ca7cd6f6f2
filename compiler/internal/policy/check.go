package policy

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/compiler/internal/usercue"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/source/limit"
	"github.com/alchemy/alchemy/schema"
)

// Checker returns the function with which the applier checks the objects that it is about to send.
func Checker(policies []schema.Policy) schema.PolicyCheck {
	return func(ctx context.Context, subjects []schema.PolicySubject) ([]schema.Violation, error) {
		found, diags := findViolations(ctx, policies, len(subjects), func(i int) (subject, error) { return newSubject(subjects[i]) })
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if len(diags) > 0 {
			return nil, fmt.Errorf("checking the policies: %w", tree.Diagnostics(tree.Distinct(diags)))
		}
		var violations []schema.Violation
		for _, v := range found {
			violation := schema.Violation{Subject: v.Subject, Rule: v.Rule, Message: v.Message, Warning: v.IsWarning, Fix: v.fix()}
			for _, reason := range v.Reasons {
				violation.Reasons = append(violation.Reasons, schema.Reason{Path: fieldPath(subjects[v.Subject].Body, reason.Path), Text: reason.Message})
			}
			violations = append(violations, violation)
		}
		return violations, nil
	}
}

func newSubject(s schema.PolicySubject) (subject, error) {
	body, err := json.Marshal(s.Body)
	return subject{Kind: object.Field[string](s.Body, "kind"), Body: body, Exempt: s.Exempt, Placeholder: s.Placeholder}, err
}

// findViolations checks count subjects against each policy. It encodes them a batch at a time, which bounds the memory.
func findViolations(ctx context.Context, policies []schema.Policy, count int, subjectAt func(int) (subject, error)) (violations []violation, diags []tree.Diagnostic) {
	ctx = limit.GivingUp(ctx)
	indexes := make([]int, count)
	for i := range indexes {
		indexes[i] = i
	}
	for _, policy := range policies {
		for _, a := range usercue.InBatches(indexes, func(batch []int) []answer { return []answer{checkBatch(ctx, policy, batch, subjectAt)} }) {
			violations, diags = append(violations, a.Violations...), append(diags, a.Diagnostics...)
		}
	}
	return violations, diags
}

func checkBatch(ctx context.Context, policy schema.Policy, batch []int, subjectAt func(int) (subject, error)) answer {
	q := question{Policy: policy}
	for _, i := range batch {
		s, err := subjectAt(i)
		if err != nil {
			return answer{Diagnostics: usercue.Failure(policy.Source, err)}
		}
		q.Subjects = append(q.Subjects, s)
	}
	a := ask(ctx, q)
	for i := range a.Violations {
		a.Violations[i].Subject += batch[0]
	}
	return a
}

func (v violation) fix() string {
	return fmt.Sprintf("%s; `exempt: [%s]` on the resource waives it", usercue.RuleAt(v.At), v.Rule)
}

// fieldPath writes a path as plans do, where a list's entries go by their names if they have any.
func fieldPath(value any, steps tree.Path) (path string) {
	for _, step := range steps {
		list, _ := value.([]any)
		if i, err := strconv.Atoi(strings.Trim(step, "[]")); err == nil && i >= 0 && i < len(list) {
			entries, _ := fields.Entries(path, list)
			path, value = entries[i], list[i]
			continue
		}
		parent, _ := value.(map[string]any)
		path, value = fields.Child(path, step), parent[step]
	}
	return path
}
