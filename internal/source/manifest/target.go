package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/schema"
)

// ownTarget is the object that a strategic merge patch names. It is zero if the patch names none.
func ownTarget(patch map[string]any) schema.PatchTarget {
	key := object.KeyOf(patch)
	if key.Kind == "" || key.Name == "" {
		return schema.PatchTarget{}
	}
	return schema.PatchTarget{Group: key.Group, Kind: key.Kind, Name: regexp.QuoteMeta(key.Name), Namespace: key.Namespace}
}

// Matcher reads a target as kustomize does: each name is a regular expression for the whole text.
func Matcher(t schema.PatchTarget) (func(schema.Object) bool, error) {
	var patterns []*regexp.Regexp
	for _, text := range []string{t.Group, t.Version, t.Kind, t.Name, t.Namespace} {
		pattern, err := regexp.Compile("^(?:" + cmp.Or(text, ".*") + ")$")
		if err != nil {
			return nil, fmt.Errorf("the target's %q is not a regular expression", text)
		}
		patterns = append(patterns, pattern)
	}
	byLabel, err := labels.Parse(t.LabelSelector)
	if err != nil {
		return nil, fmt.Errorf("the target's labelSelector: %w", err)
	}
	byAnnotation, err := labels.Parse(t.AnnotationSelector)
	if err != nil {
		return nil, fmt.Errorf("the target's annotationSelector: %w", err)
	}
	return func(o schema.Object) bool {
		u := unstructured.Unstructured{Object: o.Body}
		kind := u.GroupVersionKind()
		names := []string{kind.Group, kind.Version, kind.Kind, u.GetName(), cmp.Or(u.GetNamespace(), "default")}
		return slices.EqualFunc(patterns, names, (*regexp.Regexp).MatchString) &&
			byLabel.Matches(labels.Set(u.GetLabels())) && byAnnotation.Matches(labels.Set(u.GetAnnotations()))
	}, nil
}

// MayMatch reports whether a target can match an object of which only the type and the name are known.
// An empty namespace stands for any. An invalid target may match, so that Matcher gets to report it.
func MayMatch(t schema.PatchTarget, key object.Key, version string) bool {
	t.LabelSelector, t.AnnotationSelector = "", ""
	if key.Namespace == "" {
		t.Namespace = ""
	}
	var u unstructured.Unstructured
	u.SetGroupVersionKind(key.GroupKind().WithVersion(version))
	u.SetNamespace(key.Namespace)
	u.SetName(key.Name)
	matches, err := Matcher(t)
	return err != nil || matches(schema.Object{Body: u.Object})
}

// noMatch lists the objects that the user may have meant.
func noMatch(t schema.PatchTarget, objects []schema.Object) error {
	const mostShown = 8
	var all, ofKind []string
	for _, o := range objects {
		key := object.KeyOf(o.Body)
		all = append(all, key.String())
		if strings.EqualFold(key.Kind, t.Kind) {
			ofKind = append(ofKind, key.String())
		}
	}
	if len(ofKind) > 0 {
		all = ofKind
	}
	switch {
	case len(all) == 0:
		return errors.New("the patch matches no object: there are none")
	case len(all) > mostShown:
		all = append(all[:mostShown], fmt.Sprintf("and %d more", len(all)-mostShown))
	}
	return fmt.Errorf("the patch matches no object; there is %s", strings.Join(all, ", "))
}
