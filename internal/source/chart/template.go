package chart

import (
	"context"
	"reflect"
	"slices"
	"time"

	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/source/chart/funcs"
	"github.com/alchemy/alchemy/schema"
)

// TemplateAPIs is Environment.APIs for `helm template` with those --api-versions.
func TemplateAPIs(extra []string) []string {
	return slices.Concat([]string(chartutil.DefaultCapabilities.APIVersions), extra)
}

// OtherEvents is the Environment.AlsoHooks for every hook.
func OtherEvents() []string { return []string{PreRollback, PostRollback, PreDelete, PostDelete, Test} }

// MergeValues is Values for files that have been read already.
func MergeValues(files []schema.File) (map[string]any, error) {
	merged := map[string]any{}
	for _, file := range files {
		values, err := parseValues(file.Name, file.Data, nil)
		if err != nil {
			return nil, err
		}
		merged = merge(merged, values)
	}
	return merged, nil
}

// Repeatable is the Environment.Funcs for renders that are only compared: generated values and the clock are fixed.
func Repeatable() funcs.Options {
	return funcs.Options{Repeatable: true, Now: time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)}
}

// Unstable lists the objects that hold a generated value or a time. usage is that of an offline render with env.
func Unstable(ctx context.Context, c schema.Chart, env Environment, usage funcs.Usage) (keys []object.Key, err error) {
	if len(usage.Generated) == 0 && !usage.Clock {
		return nil, nil
	}
	env.Funcs = Repeatable()
	first, err := RenderOffline(ctx, c, env)
	if err != nil {
		return nil, err
	}
	// Every part of this time differs from the first.
	env.Funcs.VaryPasswords, env.Funcs.VaryRenewed, env.Funcs.Now = true, true, env.Funcs.Now.AddDate(1, 1, 1).Add(time.Hour+time.Minute+time.Second)
	second, err := RenderOffline(ctx, c, env)
	if err != nil {
		return nil, err
	}
	for i, o := range first.Objects {
		if i >= len(second.Objects) || !reflect.DeepEqual(o.Body, second.Objects[i].Body) {
			keys = append(keys, object.KeyOf(o.Body))
		}
	}
	return keys, nil
}
