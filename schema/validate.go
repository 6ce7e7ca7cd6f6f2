package schema

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/go-openapi/jsonpointer"
)

// earlier holds, by id, the resources that come before the one being validated.
type earlier map[string]*Resource

func (p *Plan) validate() error {
	if p.Name == "" || p.Stage == "" || p.State.Namespace == "" {
		return errors.New("it needs a stack, a stage and a state namespace")
	}
	for _, policy := range p.Policies {
		if err := policy.validate(); err != nil {
			return err
		}
	}
	seen := earlier{}
	for i := range p.Resources {
		r := &p.Resources[i]
		if r.ID == "" || seen[r.ID] != nil {
			return fmt.Errorf("the id %q is empty or repeated", r.ID)
		}
		if err := seen.validate(r); err != nil {
			return fmt.Errorf("resource %q: %w", r.ID, err)
		}
		seen[r.ID] = r
	}
	return nil
}

func (e earlier) validate(r *Resource) error {
	if r.Fingerprint == "" || r.Namespace == "" {
		return errors.New("it needs a fingerprint and a namespace")
	}
	for _, id := range r.DependsOn {
		if e[id] == nil {
			return fmt.Errorf("it depends on %q, which does not come before it", id)
		}
	}
	var diags []error
	for i, o := range r.Objects {
		if !isText(o.Body, "/apiVersion") || !isText(o.Body, "/kind") || !isText(o.Body, "/metadata/name") {
			return fmt.Errorf("object %d needs an apiVersion, a kind and a name", i)
		}
		for _, lateValue := range o.LateValues {
			if slices.Contains([]string{"/apiVersion", "/kind", "/metadata/name", "/metadata/namespace"}, lateValue.Pointer) {
				return fmt.Errorf("object %d has a late value at %s, which must be known early", i, lateValue.Pointer)
			}
		}
		diags = append(diags, e.validateLateValues(r, o.Body, o.LateValues, i))
	}
	if r.Chart != nil {
		diags = append(diags, r.Chart.validate(), e.validateLateValues(r, r.Chart.Values, r.Chart.LateValues, 0))
	}
	if other := r.Reads; other != nil && (other.Name == "" || other.Stage == "" || other.StateNamespace == "") {
		return errors.New("the stack that it reads needs a name, a stage and a state namespace")
	}
	if w := r.Workload; w != nil && (w.Name == "" || w.Image != nil && (w.Image.Main == "") == (w.Image.Context == "")) {
		return errors.New("its workload needs a name, and its image one of main and context")
	}
	for _, name := range slices.Sorted(maps.Keys(r.Outputs)) {
		diags = append(diags, e.validateParts(r, r.Outputs[name].Parts, len(r.Objects)))
	}
	return errors.Join(diags...)
}

func (c *Chart) validate() error {
	if c.ReleaseName == "" || len(c.Files) == 0 {
		return errors.New("its chart needs a release name and files")
	}
	for _, file := range c.Files {
		if !fs.ValidPath(file.Name) {
			return fmt.Errorf("%q is not a path inside its chart", file.Name)
		}
	}
	return nil
}

func (e earlier) validateLateValues(r *Resource, body map[string]any, lateValues []LateValue, ownObjects int) error {
	for _, lateValue := range lateValues {
		if !slices.Contains([]LateType{LateString, LateNumber, LateBool}, lateValue.Type) || len(lateValue.Parts) == 0 || !isText(body, lateValue.Pointer) {
			return fmt.Errorf("the late value at %q must point at a string, and have parts and the type string, number or bool", lateValue.Pointer)
		}
		if err := e.validateParts(r, lateValue.Parts, ownObjects); err != nil {
			return fmt.Errorf("the late value at %q: %w", lateValue.Pointer, err)
		}
	}
	return nil
}

// validateParts lets the parts use only the first ownObjects of r's own
// objects, so that no digest is of itself.
func (e earlier) validateParts(r *Resource, parts []Part, ownObjects int) error {
	for _, part := range parts {
		from, objects := r, ownObjects
		if other := e[part.Resource]; other != nil && e.follows(r, part) {
			from, objects = other, len(other.Objects)
		}
		var fits bool
		switch part.Kind {
		case PartText:
			fits = true
		case PartSecret:
			fits = part.Text != ""
		case PartEncrypted:
			fits = part.Resource == r.ID && part.Object >= 0 && part.Object < len(r.Encrypted) && r.Encrypted[part.Object].Ciphertext != ""
		case PartOutput:
			fits = from.ID == part.Resource && from.Reads != nil && part.Text != ""
		case PartField, PartSecretField:
			fits = from.ID == part.Resource && (from.Existing != nil || len(from.Objects) == 1) && part.Text != ""
		case PartImage:
			fits = from.ID == part.Resource && from.Workload != nil && from.Workload.Image != nil
		case PartUID, PartAddress, PartDigest:
			fits = from.ID == part.Resource && part.Object >= 0 && part.Object < objects
		}
		if !fits {
			return fmt.Errorf("a part of kind %q names nothing that comes before it", part.Kind)
		}
	}
	return nil
}

// follows reports whether r depends on the part's resource, or on one that passes the part on as an output.
func (e earlier) follows(r *Resource, part Part) bool {
	return slices.Contains(r.DependsOn, part.Resource) || slices.ContainsFunc(r.DependsOn, func(id string) bool {
		for _, output := range e[id].Outputs {
			if slices.Contains(output.Parts, part) {
				return true
			}
		}
		return false
	})
}

// isText reports whether the JSON pointer leads to a string that is not empty.
func isText(body map[string]any, pointer string) bool {
	parsed, err := jsonpointer.New(pointer)
	if err != nil {
		return false
	}
	value, _, _ := parsed.Get(body)
	text, _ := value.(string)
	return text != ""
}
