package compiler

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/compiler/internal/layout"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/schema"
)

// selection has the ids of the resources that Only names, and of those that they follow.
func (o Options) selection(resources []schema.Resource, edges map[string][]string) (map[string]bool, error) {
	selected := map[string]bool{}
	var add func(id string)
	add = func(id string) {
		if !selected[id] {
			selected[id] = true
			for _, first := range edges[id] {
				add(first)
			}
		}
	}
	globs := o.Only
	if len(globs) == 0 {
		globs = []string{"*"}
	}
	for _, glob := range globs {
		matches := func(r schema.Resource) bool { return matchesAny(glob, append([]string{r.ID}, r.PartOf...)) }
		if len(o.Only) > 0 && !slices.ContainsFunc(resources, matches) {
			return nil, fmt.Errorf("--only %s: the stack has no such resource", glob)
		}
		for _, r := range resources {
			if matches(r) {
				add(r.ID)
			}
		}
	}
	return selected, nil
}

// selectedObjects are in apply order.
func (o Options) selectedObjects(ctx context.Context, plan *schema.Plan, how layout.Options) ([]*layout.Object, error) {
	l, err := layout.New(ctx, plan, how)
	if err = cmp.Or(exported(err), failure(ctx, l.Diagnostics)); err != nil {
		return nil, err
	}
	return o.selectFrom(plan, &l)
}

func (o Options) selectFrom(plan *schema.Plan, l *layout.Layout) ([]*layout.Object, error) {
	selected, err := o.selection(plan.Resources, l.Edges)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(l.InOrder(plan), isOutside(l, selected)), nil
}

// isOutside recognises the objects that no selected resource has. A shared object is listed under only one of its resources.
func isOutside(l *layout.Layout, selected map[string]bool) func(*layout.Object) bool {
	keys := map[object.Key]bool{}
	for id := range selected {
		for _, m := range l.Objects[id] {
			keys[m.Key] = true
		}
	}
	return func(m *layout.Object) bool { return !keys[m.Key] }
}

// Images lists the container images of a plan's objects and of all its hooks, sorted. One that is known only at apply time gets a warning instead.
func Images(ctx context.Context, plan *schema.Plan, o Options) ([]string, error) {
	how := o.rendering()
	how.AllHooks = true
	objects, err := o.selectedObjects(ctx, plan, how)
	images, warn := map[string]bool{}, eachOnce(o.Warn)
	for _, m := range objects {
		for _, image := range imagesOf(m.Key, m.Body) {
			if strings.Contains(image, "${") {
				warn(m.Resource.ID + ": the image " + image + " is known only at apply time, so it is not listed")
			} else if image != "" {
				images[image] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(images)), err
}

// imagesOf finds the containers of a pod template at any depth, as in a custom resource, and an operator's spec.image.
func imagesOf(key object.Key, body map[string]any) (images []string) {
	if key.Is(object.CRD) {
		return nil
	}
	// An image with no tag or digest there names a repository to watch, and not a container.
	if image := object.Field[string](body, "spec", "image"); strings.Contains(image[strings.LastIndexByte(image, '/')+1:], ":") {
		images = append(images, image)
	}
	var visit func(field string, value any)
	visit = func(field string, value any) {
		switch v := value.(type) {
		case []any:
			for _, item := range v {
				visit(field, item)
			}
		case map[string]any:
			switch field {
			case "containers", "initContainers", "ephemeralContainers":
				images = append(images, object.Field[string](v, "image"))
			case "volumes":
				images = append(images, object.Field[string](v, "image", "reference"))
			}
			for name, inner := range v {
				visit(name, inner)
			}
		}
	}
	visit("", body)
	return images
}
