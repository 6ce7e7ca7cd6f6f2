package fields

import (
	"math/rand/v2"
	"reflect"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
)

func TestOverlayChangesNeitherBody(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		live, sent := randomBody(r, 3), randomBody(r, 3)
		liveBefore, sentBefore := runtime.DeepCopyJSON(live), runtime.DeepCopyJSON(sent)
		// The result shares parts with both, so it must be safe to lay something over it too.
		Overlay(Overlay(live, sent), randomBody(r, 3))
		if !reflect.DeepEqual([]any{live, sent}, []any{liveBefore, sentBefore}) {
			t.Fatalf("Overlay(%#v, %#v) left them as %#v and %#v", liveBefore, sentBefore, live, sent)
		}
	}
}
