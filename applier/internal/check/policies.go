// Package check holds the objects that a run sends against the stack's policies. It sends no request.
// Package guard has the checks that need the cluster.
package check

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/applier/internal/late"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/secret/mask"
	"github.com/alchemy/alchemy/schema"
)

// Policies returns the resources, with a copy in place of each that violates a rule. That is refused, or warned if the rule only warns.
// evaluate is nil if the stack has no policies.
func Policies(ctx context.Context, evaluate schema.PolicyCheck, resources []*model.DesiredResource) ([]*model.DesiredResource, error) {
	type subject struct {
		resource int
		object   *model.DesiredObject
	}
	var checked []subject
	var subjects []schema.PolicySubject
	for n, r := range resources {
		for _, o := range list.Filter(r.Objects, func(o *model.DesiredObject) bool { return r.Scope == model.Whole || o.Recheck }) {
			s := schema.PolicySubject{Body: asWritten(o), Exempt: r.Spec.Exempt}
			if o.Body.HasPlaceholders() {
				s.Placeholder = model.Placeholder
			}
			checked, subjects = append(checked, subject{n, o}), append(subjects, s)
		}
	}
	if evaluate == nil || len(subjects) == 0 {
		return resources, nil
	}
	violations, err := evaluate(ctx, subjects)
	if err != nil {
		return nil, fmt.Errorf("checking the policies: %w", err)
	}
	resources = slices.Clone(resources)
	for _, v := range violations {
		n, o := checked[v.Subject].resource, checked[v.Subject].object
		r := new(*resources[n])
		resources[n] = r
		switch {
		case !v.Warning:
			// Placeholders pass every rule, so only another render, or base64 around one, can change the verdict.
			r.Tentative = r.Tentative && (r.Release != nil && r.Release.MayChange || o.ID.Is(object.Secret))
			r.Refused = errors.Join(r.Refused, r.Wrap(fmt.Errorf("%s\n%s", describe(v, o), v.Fix)))
		case r.Spec.Chart != nil || len(late.Parts(r.Spec)) > 0: // the compiler has warned of the rest
			r.Warn("%s", strings.ReplaceAll(describe(v, o), "\n", "; "))
		}
	}
	return resources, nil
}

// asWritten moves a Secret's stringData back out of its data, so that a rule sees the same fields as it does in the compiler.
func asWritten(o *model.DesiredObject) map[string]any {
	body := o.Body.Content()
	if o.Ignore != nil {
		body = o.Ignore.Declared // the stack does not answer for what controllers have set
	}
	if len(o.Origins.StringData) == 0 {
		return body
	}
	body = maps.Clone(body)
	data, plain := maps.Clone(object.Field[map[string]any](body, "data")), map[string]any{}
	for _, key := range o.Origins.StringData {
		encoded, isText := data[key].(string)
		if decoded, err := base64.StdEncoding.DecodeString(encoded); isText && err == nil {
			plain[key] = string(decoded)
			delete(data, key)
		}
	}
	if body["data"], body["stringData"] = data, plain; len(data) == 0 {
		delete(body, "data")
	}
	return body
}

// describe leaves out what CUE says of a field with a secret in it, since that quotes the value.
func describe(v schema.Violation, o *model.DesiredObject) string {
	lines := []string{strings.TrimSuffix(fmt.Sprintf("%s %s breaks the rule %s: %s", o.ID.Kind, o.ID.Name, v.Rule, v.Message), ": ")}
	secret := o.Body.SecretFields()
	if o.ID.Is(object.Secret) {
		secret = append([]string{"data", "stringData"}, secret...)
	}
	for _, reason := range v.Reasons {
		if mask.Holds(secret, reason.Path) {
			reason.Text = "its value, which is secret, is not allowed"
		}
		lines = append(lines, strings.TrimPrefix(reason.Path+": "+reason.Text, ": "))
	}
	return strings.Join(lines, "\n")
}
