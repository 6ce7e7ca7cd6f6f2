// Package outputs reads the fields of live objects that resources offer as late values.
package outputs

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/alchemy/alchemy/applier/internal/clusters"
	"github.com/alchemy/alchemy/applier/internal/late"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/rollout/health"
	"github.com/alchemy/alchemy/internal/secret/mask"
	"github.com/alchemy/alchemy/schema"
)

// Reader reads fields, and stores them as late values.
type Reader struct {
	Clusters *clusters.Set
	Values   *late.Values
	Masker   *mask.Masker
}

// Used lists the fields that a resource takes from live objects, each once.
func Used(spec *schema.Resource) (parts []schema.Part) {
	for _, part := range late.Parts(spec) {
		if part.IsField() && !slices.Contains(parts, part) {
			parts = append(parts, part)
		}
	}
	return parts
}

// ObjectOf is the object whose fields a Manifest or an Existing offers.
func ObjectOf(source *schema.Resource) (key object.Key, version string) {
	named := &kube.Object{}
	if e := source.Existing; e != nil {
		named.SetAPIVersion(e.APIVersion)
		named.SetKind(e.Kind)
		named.SetName(e.Name)
	} else {
		named.Object = source.Objects[0].Body
	}
	key = object.KeyOf(named.Object)
	key.Namespace = source.Namespace
	return key, named.GroupVersionKind().Version
}

// Get returns the source's object, or nil if it or its kind does not exist. since is how recent discovery must be to conclude the latter.
func (r Reader) Get(ctx context.Context, source *schema.Resource, since time.Time) (*kube.Object, error) {
	key, version := ObjectOf(source)
	client := r.Clusters.Of(source.ID).Client
	for _, since := range []time.Time{{}, since} {
		apis, err := client.APIsSince(ctx, since)
		if err != nil {
			return nil, err
		}
		if resource, served := apis.Resource(key.GroupKind().WithVersion(version)); served {
			live, err := client.Get(ctx, resource.In(key.Namespace).Named(key.Name), kube.Whole)
			if err != nil {
				return nil, fmt.Errorf("reading %s: %w", key, err)
			}
			if !model.Exists(live) {
				return nil, nil
			}
			return live, nil
		}
		if apis.Down(key.Group) {
			return nil, fmt.Errorf("reading %s: the API %s is down", key, key.Group)
		}
	}
	return nil, nil
}

// Read sets the values of those parts that the source's object has by now.
// pending is the body that the run may yet send for it, or nil. A field that this would restore stays unknown.
func (r Reader) Read(ctx context.Context, source *schema.Resource, parts []schema.Part, pending map[string]any, since time.Time) error {
	live, err := r.Get(ctx, source, since)
	if live == nil {
		return err
	}
	for _, part := range parts {
		text, found, err := valueOf(live, part.Text)
		if err != nil {
			return fmt.Errorf("%s: %s: %w", source.Source, source.ID, err)
		}
		if found && part.IsSecret() {
			r.Masker.Add(text)
		}
		if sent, declared, _ := valueOf(&kube.Object{Object: pending}, part.Text); found && (!declared || sent == text) {
			if isBoolean(live, part) {
				r.Values.SetBoolean(part)
			}
			r.Values.Set(part, text)
		}
	}
	return nil
}

func isBoolean(live *kube.Object, part schema.Part) bool {
	pattern, _ := fields.ParsePattern(part.Text) // valueOf has parsed it
	_, is := pattern.Get(live.Object).(bool)
	return is && !part.IsSecret()
}

// valueOf finds nothing in a status that is empty, or that describes an earlier spec.
func valueOf(live *kube.Object, path string) (text string, found bool, err error) {
	pattern, err := fields.ParsePattern(path)
	if err != nil {
		return "", false, err
	}
	key := object.KeyOf(live.Object)
	isEncoded := key.Is(object.Secret) && (pattern[0].Name == "data" || pattern[0].Name == "stringData")
	if isEncoded {
		pattern[0].Name = "data"
	}
	switch value := pattern.Get(live.Object).(type) {
	case nil:
		return "", false, nil
	case map[string]any, []any:
		return "", false, fmt.Errorf("%s of %s is a map or a list, and an output is one value: name a field within it", path, key)
	case float64:
		text = strconv.FormatFloat(value, 'f', -1, 64)
	default:
		text = fmt.Sprint(value)
	}
	if pattern[0].Name == "status" {
		return text, text != "" && !health.IsStale(live.Object), nil
	}
	if !isEncoded {
		return text, true, nil
	}
	decoded, _ := base64.StdEncoding.DecodeString(text) // the server's own base64
	if !utf8.Valid(decoded) {
		return "", false, fmt.Errorf("%s of %s is binary, and an output is text", path, key)
	}
	return string(decoded), true, nil
}
