package render_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/alchemy/alchemy/applier/internal/late"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/render"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/secret/mask"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// release is a chart and the cluster that it is applied to, with no server.
type release struct {
	*testing.T
	state *state.State
	live  map[object.Key]map[string]any
	apis  []string
	now   time.Time
	// template is the one that was last applied.
	template string
	// edit changes the input of the next renders.
	edit func(*render.Input)
}

func newRelease(t *testing.T) *release {
	return &release{T: t, state: state.New("shop", "default"), live: map[object.Key]map[string]any{}, now: time.Unix(1900000000, 0), edit: func(*render.Input) {}}
}

func (r *release) Capabilities(context.Context) (string, []string, error) {
	return "v1.33.0", append(r.apis, "v1"), nil
}

func (r *release) Lookup(_ context.Context, kind kubeschema.GroupVersionKind, namespace, name string) ([]render.Found, error) {
	if body := r.live[object.Key{Group: kind.Group, Kind: kind.Kind, Namespace: namespace, Name: name}]; body != nil {
		return []render.Found{{Body: body}}, nil
	}
	return nil, nil
}

// render renders the template a day after the last time. A value "SECRET:text" is a late value.
func (r *release) render(template string, values map[string]any) (*render.Rendering, error) {
	spec := schema.Resource{ID: "app", Namespace: "shop", Chart: &schema.Chart{ReleaseName: "app", Hooks: true, Values: values, Files: []schema.File{
		{Name: "Chart.yaml", Data: []byte("{apiVersion: v2, name: app, version: 1.0.0}")}, {Name: "templates/all.yaml", Data: []byte(template)},
	}}}
	recorded := model.NewRecorded(r.state, model.ObjectID{})
	known := late.New(recorded, &schema.Plan{}, &mask.Masker{})
	for name, value := range values {
		if text, isSecret := strings.CutPrefix(fmt.Sprint(value), "SECRET:"); isSecret {
			part := schema.Part{Kind: schema.PartSecret, Text: name}
			known.Set(part, text)
			spec.Chart.LateValues = append(spec.Chart.LateValues, schema.LateValue{Pointer: "/" + name, Type: schema.LateString, Parts: []schema.Part{part}})
		}
	}
	r.now = r.now.AddDate(0, 0, 1)
	in := render.Input{Spec: &spec, Values: known, Recorded: recorded, Masker: &mask.Masker{}, Cluster: r, Now: r.now, Release: model.Release{Revision: 1}}
	if record := r.state.Resources["app"]; record != nil {
		last := record.Release
		in.Entries, in.Release = record.Objects, model.Release{IsUpgrade: true, Revision: last.Revision + 1}
		in.SameChart = template == r.template
		in.Baseline = &render.Baseline{IsUpgrade: last.IsUpgrade, Revision: last.Revision, Render: last.Render}
	}
	r.edit(&in)
	return render.Resource(r.Context(), in)
}

func (r *release) mustRender(template string, values map[string]any) *render.Rendering {
	r.Helper()
	rendering, err := r.render(template, values)
	if err != nil {
		r.Fatal(err)
	}
	return rendering
}

// commit makes a rendering live, and records it.
func (r *release) commit(rendering *render.Rendering) {
	record := &state.Resource{Release: &state.Release{IsUpgrade: rendering.Release.IsUpgrade, Revision: rendering.Release.Revision, Render: rendering.Release.Render}}
	for _, o := range rendering.Objects {
		r.live[o.ID.Key] = o.Body.Content()
		record.Objects = append(record.Objects, &state.Entry{Key: o.ID.Key, Version: o.Version, Digest: o.Digest, Generated: o.Generated, Defines: o.Defines})
	}
	r.state.Resources["app"] = record
}

func (r *release) apply(template string, values map[string]any) {
	r.Helper()
	r.commit(r.mustRender(template, values))
	r.template = template
}

// forget leaves the objects as another tool would have.
func (r *release) forget() { clear(r.state.Resources) }

// data is a key of the live Secret, or, after "cm.", of the live ConfigMap.
func (r *release) data(key string) string {
	if name, isPublic := strings.CutPrefix(key, "cm."); isPublic {
		return object.Field[string](r.live[object.Key{Kind: "ConfigMap", Namespace: "shop", Name: "c"}], "data", name)
	}
	decoded, _ := base64.StdEncoding.DecodeString(object.Field[string](r.live[object.Key{Kind: "Secret", Namespace: "shop", Name: "s"}], "data", key))
	return string(decoded)
}

// keys is a template with a Secret and a ConfigMap. Each argument is key=template, or else template text that comes first.
func keys(parts ...string) string {
	var first, secret, public string
	for n, part := range parts {
		key, template, _ := strings.Cut(part, "=")
		name, isPublic := strings.CutPrefix(key, "cm.")
		if strings.HasPrefix(part, "{{") {
			first += part
			continue
		}
		// A define has no access to the variables, so they travel in a dict.
		defined := fmt.Sprintf(`{{ define "%d" }}{{ $pw := .pw }}%s{{ end }}`, n, template)
		first, template = defined+first, fmt.Sprintf(`include "%d" (dict "pw" $pw "Values" .Values)`, n)
		if isPublic {
			public += fmt.Sprintf("%s: {{ %s | toJson }}, ", name, template)
		} else {
			secret += fmt.Sprintf("%s: {{ %s | b64enc | quote }}, ", name, template)
		}
	}
	return `{{ $pw := randAlphaNum 16 }}` + first + "\n{apiVersion: v1, kind: Secret, metadata: {name: s}, data: { " + secret +
		"}}\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: { " + public + "}}\n"
}
