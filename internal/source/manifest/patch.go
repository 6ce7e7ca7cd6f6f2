package manifest

import (
	"errors"
	"fmt"
	"slices"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/source/userfile"
	"github.com/alchemy/alchemy/schema"
)

func init() {
	// Each copy operation can double an object. The library has only this global to stop that.
	jsonpatch.AccumulatedCopySizeLimit = userfile.MaxSize / 8
}

// Patch lays the patches over the objects in order, as a kustomization does.
// One that matches nothing is an error. The objects given are not changed.
func Patch(objects []schema.Object, patches []schema.Patch) ([]schema.Object, error) {
	var diags []error
	for _, patch := range patches {
		patched, err := applyPatch(objects, patch)
		if err != nil {
			diags = append(diags, err)
			continue
		}
		objects = patched
	}
	if len(diags) > 0 {
		return nil, errors.Join(diags...)
	}
	return objects, nil
}

func applyPatch(objects []schema.Object, patch schema.Patch) (_ []schema.Object, err error) {
	defer recoverKustomize(patch.Source, &err)
	documents, err := Documents("", []byte(patch.Patch))
	if diag, ok := errors.AsType[*Error](err); ok {
		return nil, errorAt(patch.Source, "line %d of the patch: %w", diag.Position.Line, diag.Err)
	}
	if len(documents) == 0 {
		return nil, errorAt(patch.Source, "the patch is empty")
	}
	for _, document := range documents {
		if objects, err = applyPatchDocument(objects, patch.Target, document.Value); err != nil {
			return nil, &Error{patch.Source, err}
		}
	}
	return objects, nil
}

func applyPatchDocument(objects []schema.Object, target schema.PatchTarget, content any) ([]schema.Object, error) {
	var edit func(body, patch []byte) ([]byte, error)
	switch fields := content.(type) {
	case []any:
		edit = applyOperations
	case map[string]any:
		edit = mergeStrategically
		if target == (schema.PatchTarget{}) {
			target = ownTarget(fields)
		}
	default:
		return nil, errors.New("a patch is a partial object or a list of JSON patch operations, not the name of a file")
	}
	if target == (schema.PatchTarget{}) {
		return nil, errors.New("the patch needs a target, unless it has its own apiVersion, kind and metadata.name")
	}
	matches, err := Matcher(target)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(objects, matches) {
		return nil, noMatch(target, objects)
	}
	patch, err := object.Marshal(content)
	if err != nil {
		return nil, err
	}
	var patched []schema.Object
	for _, o := range objects {
		if !matches(o) {
			patched = append(patched, o)
			continue
		}
		results, err := editObject(o, patch, edit)
		if err != nil {
			return nil, fmt.Errorf("cannot patch %s: %w", object.KeyOf(o.Body), err)
		}
		patched = append(patched, results...)
	}
	return patched, nil
}

// editObject returns no object if the patch deletes it.
func editObject(o schema.Object, patch []byte, edit func(body, patch []byte) ([]byte, error)) ([]schema.Object, error) {
	text, err := object.Marshal(o.Body)
	if err != nil {
		return nil, err
	}
	if text, err = edit(text, patch); err != nil {
		return nil, err
	}
	results, err := Reparse(schema.Position{}, text)
	for i := range results {
		o.Body = results[i].Body
		results[i] = o
	}
	return results, err
}

func applyOperations(body, patch []byte) ([]byte, error) {
	operations, err := jsonpatch.DecodePatch(patch)
	if err != nil {
		return nil, errors.New("each operation of a JSON patch is a map with op and path")
	}
	return operations.Apply(body)
}

func mergeStrategically(body, patch []byte) ([]byte, error) {
	target, err := toResource(body)
	if err != nil {
		return nil, err
	}
	overlay, err := toResource(patch)
	if err != nil {
		return nil, err
	}
	// Kustomize finds how each list merges by the patch's own kind.
	overlay.SetGvk(target.GetGvk())
	kustomizeLock.Lock()
	defer kustomizeLock.Unlock()
	if err := target.ApplySmPatch(overlay); err != nil || target.IsNilOrEmpty() {
		return nil, err
	}
	return target.MarshalJSON()
}

// toResource reads JSON as YAML, so that every string keeps its quotes and stays a string.
func toResource(text []byte) (*resource.Resource, error) {
	node, err := yaml.Parse(string(text))
	if err != nil {
		return nil, err
	}
	return &resource.Resource{RNode: *node}, nil
}
