package rollout_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/alchemy/alchemy/internal/rollout"
	"github.com/alchemy/alchemy/internal/state"
)

func TestAvailability(t *testing.T) {
	const finished = "conditions: [{type: Progressing, reason: NewReplicaSetAvailable}]"
	for _, c := range []struct {
		kind, spec, status string
		want               state.Availability
	}{
		{"Deployment", "replicas: 2", "replicas: 2, updatedReplicas: 2, availableReplicas: 2", state.Available},
		{"Deployment", "replicas: 2", "replicas: 3, updatedReplicas: 2, availableReplicas: 2", state.Available},
		{"Deployment", "replicas: 2", "replicas: 3, updatedReplicas: 1, availableReplicas: 2", state.NeverAvailable},
		{"Deployment", "replicas: 2", "replicas: 2, updatedReplicas: 2, " + finished, ""},
		{"Deployment", "replicas: 2, paused: true", "replicas: 2, availableReplicas: 2", ""},
		{"Deployment", "replicas: 0", "", ""},
		{"StatefulSet", "replicas: 3", "replicas: 3, updatedReplicas: 1, availableReplicas: 2, currentRevision: a, updateRevision: b", state.NeverAvailable},
		{"StatefulSet", "replicas: 1", "replicas: 1, updatedReplicas: 1, currentRevision: b, updateRevision: b", ""},
		{"StatefulSet", "replicas: 1, updateStrategy: {type: OnDelete}", "replicas: 1, availableReplicas: 1, currentRevision: a, updateRevision: b", ""},
		{"DaemonSet", "", "desiredNumberScheduled: 3, updatedNumberScheduled: 1, numberAvailable: 2", state.NeverAvailable},
		{"DaemonSet", "", "desiredNumberScheduled: 3, updatedNumberScheduled: 2, numberAvailable: 2", state.Available},
	} {
		live := &unstructured.Unstructured{Object: set(c.kind, "1", c.spec, c.status)}
		templates := rollout.Templates{Key: []byte("key")}.After(nil, live)
		if got := templates.Availability(live); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
		if live.SetGeneration(1); templates.Availability(live) != "" {
			t.Errorf("%+v: a status that is out of date counts", c)
		}
	}
}
