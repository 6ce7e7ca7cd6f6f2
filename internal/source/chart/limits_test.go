package chart

import (
	"context"
	"errors"
	"testing"

	"github.com/alchemy/alchemy/internal/source/limit"
)

func TestATemplateThatNeverEndsGetsAShortError(t *testing.T) {
	t.Setenv(limit.MemoryVariable, "64")
	for name, c := range map[string]struct{ template, want string }{
		"tpl calls itself":     {`{{ tpl .Values.again . }}`, "rendering the chart went past the limit"},
		"a dict holds itself":  {`{{ $d := dict }}{{ $_ := set $d "d" $d }}{{ $d }}`, "rendering the chart went past the limit"},
		"a string doubles":     {`{{ $s := "x" }}{{ range until 30 }}{{ $s = print $s $s }}{{ end }}`, "limit of 64 MiB of memory"},
		"include calls itself": {`{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}`, "more calls"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Render(t.Context(), chartOf(tree{"values.yaml": "again: '{{ tpl .Values.again . }}'", "templates/a.yaml": c.template}), nil, Environment{}, nil)
			wantError(t, err, c.want)
			if err != nil && len(err.Error()) > 1000 {
				t.Errorf("the error has %d bytes", len(err.Error()))
			}
		})
	}
}

func TestAnInterruptStopsARender(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	c := chartOf(tree{"templates/a.yaml": `{{ lookup "v1" "Pod" "a" "b" }}{{ range 1000000000000 }}{{ end }}`})
	_, err := Render(ctx, c, nil, Environment{Lookup: func(_, _, _, _ string) (map[string]any, error) { interrupt(); return nil, nil }}, nil)
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestValuesReachTheWorkerAsTheyAre(t *testing.T) {
	c := chartOf(tree{"templates/a.yaml": showing(`{{ b64enc .Values.bytes }} {{ omit .Values "bytes" | toJson }}`)})
	values := map[string]any{"bytes": "\xff\x00", "list": []any{}, "map": map[string]any{}, "zero": []any{nil, "", false, 0.0}}
	equal(t, shown(render(t, c, values, Environment{})), `/wA= {"list":[],"map":{},"zero":[null,"",false,0]}`)
}

func TestATemplateSeesTheKindsOfTheChartsOwnCRDs(t *testing.T) {
	c := chartOf(tree{
		"charts/sub/Chart.yaml": chartFile("sub", "1.0.0"),
		"charts/sub/crds/a.yaml": "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: bs.a.io}," +
			" spec: {group: a.io, names: {kind: B}, versions: [{name: v1, served: true}, {name: v2, served: false}]}}",
		"templates/NOTES.txt": `{{ range list "a.io/v1" "a.io/v1/B" "a.io/v2/B" "v1" }}{{ $.Capabilities.APIVersions.Has . }} {{ end }}`,
	})
	for _, env := range []Environment{{}, {APIs: []string{"v1"}}} {
		c.IncludeCRDs = true
		equal(t, render(t, c, nil, env).Notes, "true true false true ")
		c.IncludeCRDs = false
		equal(t, render(t, c, nil, env).Notes, "false false false true ")
	}
}

func TestWhatOnlyHelm4Reads(t *testing.T) {
	const twoDocuments = "a: {b: 1, c: 1}\n---\na: {c: 2}\n"
	c := chartOf(tree{
		"values.yaml": twoDocuments, "charts/sub/Chart.yaml": chartFile("sub", "1.0.0"), "charts/sub/values.yaml": twoDocuments,
		"templates/a.yaml": showing(`{{ toJson .Values.a }} {{ toJson .Values.sub.a }}`),
	})
	equal(t, shown(render(t, c, nil, Environment{})), `{"b":1,"c":2} {"b":1,"c":2}`)
}
