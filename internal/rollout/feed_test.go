package rollout

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func TestAFeedForgetsDeletedObjects(t *testing.T) {
	owned := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "owned", UID: "1", OwnerReferences: []metav1.OwnerReference{{UID: "set", Controller: new(true)}}}}
	bare := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "bare", UID: "2"}}
	for kept, deleted := range []map[types.UID]metav1.Object{nil, {}} {
		f := &feed{named: map[string]metav1.Object{}, children: map[types.UID]map[string]metav1.Object{}, deleted: deleted}
		for _, pod := range []*corev1.Pod{owned, bare} {
			f.update(pod, false)
			f.update(pod, true)
		}
		if len(f.named)+len(f.children) > 0 || len(f.deleted) != kept {
			t.Errorf("want %d kept as deleted, got %v, %v and %v", kept, f.named, f.children, f.deleted)
		}
	}
}
