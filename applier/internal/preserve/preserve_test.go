package preserve_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/preserve"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

func body(t *testing.T, kind, text string) map[string]any {
	t.Helper()
	var parsed map[string]any
	if err := yaml.Unmarshal([]byte("{apiVersion: v1, kind: "+kind+", "+strings.ReplaceAll(text, "UNKNOWN", model.Placeholder)+"}"), &parsed); err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestObjects(t *testing.T) {
	same := func(in *preserve.Input) { in.Resource.Release = &model.Release{SameObjects: true} }
	recheck := func(in *preserve.Input) { in.Resource.Objects[0].Recheck = true }
	keyless := func(in *preserve.Input) { in.Secrets = true }
	const size = "spec: {resources: {requests: {storage: %s}}}"
	// data.b is generated, and data.a depends on a secret if the body has a placeholder. The live object is as it was sent.
	for name, c := range map[string]struct {
		set                  func(*preserve.Input)
		rendered, live, want string
	}{
		"a change":                       {func(*preserve.Input) {}, "data: {b: new}", "data: {b: old}", "data: {b: new}"},
		"the same objects":               {same, "data: {b: new}", "data: {b: old}", "data: {b: old}"},
		"a recheck":                      {recheck, "data: {a: UNKNOWN, b: new}", "data: {a: s, b: old}", "data: {a: s, b: old}"},
		"no key":                         {keyless, "data: {a: UNKNOWN, c: new}", "data: {a: s, c: old}", "data: {a: s, c: new}"},
		"no key and no live value":       {keyless, "data: {a: UNKNOWN}", "data: {}", "data.a has no live value"},
		"no key and a secret's own list": {keyless, "data: {a: UNKNOWN}, args: [x]", "data: {a: s}, args: [z]", "data: {a: s}, args: [x]"},
		"no key and a secret switch": {
			func(in *preserve.Input) {
				in.Secrets, in.SecretSwitches, in.Resource.Spec.Chart = true, true, &schema.Chart{}
			},
			"data: {a: UNKNOWN}", "data: {a: s}", "which fields the chart renders depends on a secret",
		},
		"a volume": {func(in *preserve.Input) { in.Sizes = true }, fmt.Sprintf(size, "1Gi"), fmt.Sprintf(size, "2Gi"), fmt.Sprintf(size, "2Gi")},
	} {
		t.Run(name, func(t *testing.T) {
			const kind = "PersistentVolumeClaim"
			id, live, s := model.ObjectID{Key: object.Key{Kind: kind}}, body(t, kind, c.live), state.New("shop", "default")
			s.Resources["app"] = &state.Resource{Objects: []*state.Entry{{Key: id.Key, Digest: model.NewRecorded(s, id).ObjectDigest(live)}}}
			o := &model.DesiredObject{ID: id, Body: model.NewBody(body(t, kind, c.rendered), nil), Origins: model.Origins{Volatile: sets.New("data.b")}}
			if strings.Contains(c.rendered, "UNKNOWN") {
				o.Body, o.Origins.Unknown = model.NewBody(o.Body.Content(), []string{"a secret"}), sets.New("data.a")
			}
			resource := model.Resource{ID: "app", Spec: &schema.Resource{}, Scope: model.Whole, Record: s.Resources["app"]}
			in := preserve.Input{Resource: &model.DesiredResource{Resource: resource, Objects: []*model.DesiredObject{o}}, Live: model.Live{id: {Object: live}}, Recorded: model.NewRecorded(s, id)}
			c.set(&in)
			objects, _, err := preserve.Objects(in)
			if !reflect.DeepEqual(o.Body.Content(), body(t, kind, c.rendered)) {
				t.Error("its input was changed")
			}
			if err != nil {
				if !strings.Contains(err.Error(), c.want) {
					t.Error(err)
				}
				return
			}
			if final, err := objects[0].Body.Final(); err != nil || !reflect.DeepEqual(final.Content(), body(t, kind, c.want)) {
				t.Errorf("got %v, %v", final.Content(), err)
			}
		})
	}
}
