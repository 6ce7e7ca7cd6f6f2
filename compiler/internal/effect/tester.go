package effect

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/source/chart"
	"github.com/alchemy/alchemy/schema"
)

// tester renders a chart in one environment, with some of its values changed.
type tester struct {
	chart schema.Chart
	env   chart.Environment
	crds  chart.CRDCache
	// objects and facts are those of the values as they are.
	objects []chart.Object
	facts   map[string]int
}

func newTester(ctx context.Context, c schema.Chart, env chart.Environment) (*tester, error) {
	t := &tester{env: env}
	var release *chart.Release
	var err error
	t.chart, release, err = chart.WithPlaceholders(ctx, c, env, &t.crds)
	if err != nil {
		return nil, err
	}
	t.objects, t.facts = release.Objects, factsOf(release.Objects)
	return t, nil
}

// outcome is how a render with changed values differs.
type outcome struct {
	isChanged bool
	// err is that of a render which failed. That counts as a change.
	err error
	// facts are those that appeared or disappeared.
	facts []string
}

func (t *tester) valueAt(path Path) any { return object.At(t.chart.Values, path...) }

func (t *tester) try(ctx context.Context, paths []Path, how change) outcome {
	if len(paths) == 0 {
		return outcome{}
	}
	values := runtime.DeepCopyJSON(t.chart.Values)
	for _, path := range paths {
		parent, key := object.At(values, path[:len(path)-1]...).(map[string]any), path[len(path)-1]
		switch value, ok := how(path, parent[key]); {
		case value == absent{}:
			delete(parent, key)
		case ok:
			parent[key] = value
		}
	}
	release, err := chart.Render(ctx, &t.chart, values, t.env, &t.crds)
	if err != nil {
		return outcome{isChanged: true, err: err}
	}
	o := outcome{isChanged: !reflect.DeepEqual(release.Objects, t.objects)}
	facts := factsOf(release.Objects)
	for fact, count := range facts {
		if count != t.facts[fact] {
			o.facts = append(o.facts, fmt.Sprint(count, fact))
		}
	}
	for fact := range t.facts {
		if facts[fact] == 0 {
			o.facts = append(o.facts, "0"+fact)
		}
	}
	return o
}

// factsOf counts each line of each field of each object. A fact has no list index, so that one change moves few of them.
func factsOf(objects []chart.Object) map[string]int {
	facts := map[string]int{}
	var visit func(at string, value any)
	visit = func(at string, value any) {
		switch v := value.(type) {
		case map[string]any:
			for key, inner := range v {
				// A CRD's schema is large, and seldom depends on a value.
				if key != "openAPIV3Schema" {
					visit(at+"."+key, inner)
				}
			}
		case []any:
			for _, item := range v {
				visit(at, item)
			}
		default:
			for line := range strings.SplitSeq(fmt.Sprint(v), "\n") {
				facts[at+"="+line]++
			}
		}
	}
	for _, o := range objects {
		visit(" "+object.KeyOf(o.Body).String(), o.Body)
	}
	return facts
}

// withoutVisibleMarkers drops the values whose markers show in the objects, or in an error. One render settles most strings.
func (t *tester) withoutVisibleMarkers(ctx context.Context, paths []Path) []Path {
	const worthARender = 3
	for {
		marked := slices.DeleteFunc(slices.Clone(paths), func(path Path) bool {
			changed, _ := another(path, t.valueAt(path))
			return !strings.Contains(fmt.Sprint(changed), marker(path))
		})
		visible := t.visibleMarkers(ctx, marked)
		before := len(paths)
		paths = slices.DeleteFunc(slices.Clone(paths), func(path Path) bool { return strings.Contains(visible, marker(path)) })
		// One changed string may have switched off the template that shows others.
		if found := before - len(paths); found == 0 || len(marked)-found < worthARender {
			return paths
		}
	}
}

func (t *tester) visibleMarkers(ctx context.Context, paths []Path) string {
	o := t.try(ctx, paths, another)
	switch {
	case o.err == nil || ctx.Err() != nil:
		return strings.ToLower(strings.Join(o.facts, "\n"))
	case len(paths) == 1:
		return marker(paths[0])
	case slices.ContainsFunc(paths, func(path Path) bool { return strings.Contains(o.err.Error(), marker(path)) }):
		return o.err.Error()
	}
	return t.visibleMarkers(ctx, paths[:len(paths)/2]) + t.visibleMarkers(ctx, paths[len(paths)/2:])
}
