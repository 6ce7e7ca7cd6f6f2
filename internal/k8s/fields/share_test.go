package fields

import (
	"math/rand/v2"
	"reflect"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
)

func TestSharingChangesNoValue(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		body, like := randomBody(r, 2), randomBody(r, 2)
		bodyBefore, likeBefore := runtime.DeepCopyJSON(body), runtime.DeepCopyJSON(like)
		if shared := Share(body, like); !reflect.DeepEqual([]any{shared, body, like}, []any{bodyBefore, bodyBefore, likeBefore}) {
			t.Fatalf("Share(%#v, %#v) = %#v, and left them as %#v and %#v", bodyBefore, likeBefore, shared, body, like)
		}
	}
}

func TestEqualPartsAreHeldOnce(t *testing.T) {
	pod := func(image string) map[string]any {
		return map[string]any{"containers": []any{map[string]any{"image": image, "resources": map[string]any{"cpu": "1"}}}}
	}
	resources := func(pod map[string]any) uintptr {
		return reflect.ValueOf(pod["containers"].([]any)[0].(map[string]any)["resources"]).Pointer()
	}
	if like := pod("web:1"); resources(Share(pod("web:2"), like)) != resources(like) {
		t.Error("the containers' equal resources are two maps")
	}
}
