package builtin

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/alchemy/alchemy/compiler/internal/tree"
	paths "github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/schema"
)

func expandExisting(_ context.Context, r *resource) {
	written := r.spec.Get("object")
	existing := &schema.Existing{APIVersion: written.Get("apiVersion").Text, Kind: written.Get("kind").Text, Name: written.Get("name").Text}
	version, ok := r.groupVersion(written.Get("apiVersion"))
	if !ok {
		return
	}
	r.plan.Namespace = cmp.Or(written.Get("namespace").String(), r.plan.Namespace)
	r.plan.Identity, r.plan.Existing, r.meaning, r.outputs = r.plan.Kind, existing, []any{*existing}, map[string]*tree.Node{}
	r.addFieldOutputs(object.Key{Group: version.Group, Kind: existing.Kind}, schema.Object{})
}

func (r *resource) groupVersion(apiVersion *tree.Node) (version kubeschema.GroupVersion, ok bool) {
	version, err := kubeschema.ParseGroupVersion(apiVersion.Text)
	if err != nil || version.Version == "" {
		r.report.Add(apiVersion, "must be a version or group/version, such as apps/v1, not "+apiVersion.Describe(), "")
		return version, false
	}
	return version, true
}

// addFieldOutputs offers fields of the resource's live object. declared is the object as the stack writes it, if it does.
func (r *resource) addFieldOutputs(key object.Key, declared schema.Object) {
	for _, f := range r.spec.Get("outputs").Entries() {
		name, path := f.Key.Text, f.Value.Text
		pattern, err := paths.ParsePattern(path)
		written := pattern.Get(declared.Body)
		switch {
		case r.outputs[name] != nil:
			r.report.Add(f.Key, "every Manifest has an output called "+name, "give this one another name")
		case err != nil:
			r.report.Add(f.Value, err.Error(), "")
		case slices.ContainsFunc(pattern, func(step paths.Step) bool { return step.Any }):
			r.report.Add(f.Value, "an output is one value, so its path cannot have a *", "")
		case isMapOrList(written) || len(pattern) == 1 && slices.Contains([]string{"metadata", "spec", "status", "data"}, pattern[0].Name):
			r.report.Add(f.Value, path+" is a map or a list, and an output is one value", "name a field within it")
		case key.Is(object.Secret, object.ConfigMap) && !slices.Contains(configFields, pattern[0].Name):
			r.report.Add(f.Value, "a "+key.Kind+" has no field "+pattern[0].Name, fmt.Sprintf("for a key, write data[%q]", path))
		case key.Is(object.Secret, object.ConfigMap) && pattern[0].Name != "metadata" && len(pattern) > 2:
			field, name, _ := strings.Cut(path, ".")
			r.report.Add(f.Value, "a "+key.Kind+"'s values are text, with no fields", fmt.Sprintf("for a key with a dot in it, write %s[%q]", field, name))
		}
		part := schema.Part{Kind: schema.PartField, Resource: r.plan.ID, Text: path}
		holdsSecret := func(v schema.LateValue) bool {
			return object.At(declared.Body, object.PointerSteps(v.Pointer)...) == written && slices.ContainsFunc(v.Parts, schema.Part.IsSecret)
		}
		if key.Is(object.Secret) || !isMapOrList(written) && slices.ContainsFunc(declared.LateValues, holdsSecret) {
			part.Kind = schema.PartSecretField
		}
		r.outputs[name] = r.lateOutput(name, part)
	}
}

// configFields are the top-level fields of a Secret and of a ConfigMap.
var configFields = []string{"apiVersion", "kind", "metadata", "data", "stringData", "binaryData", "type", "immutable"}

func isMapOrList(value any) bool {
	switch value.(type) {
	case map[string]any, []any:
		return true
	}
	return false
}

// ReadsLiveObject reports whether a resource is an Existing or offers a field. Older releases cannot read such a plan.
func ReadsLiveObject(r schema.Resource) bool {
	return r.Existing != nil || slices.ContainsFunc(slices.Collect(maps.Values(r.Outputs)), func(o schema.Output) bool { return slices.ContainsFunc(o.Parts, schema.Part.IsField) })
}
