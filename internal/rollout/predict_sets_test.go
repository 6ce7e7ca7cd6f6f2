package rollout_test

import (
	"fmt"
	"testing"

	"github.com/alchemy/alchemy/internal/rollout/predict"
)

// set is a workload as the server has it, with the defaults that a prediction reads.
func set(kind, image, spec, status string) map[string]any {
	const form = `{apiVersion: apps/v1, kind: %s, spec: {template: {spec: {containers: [{name: db, image: %q}]}}, %s}, status: {%s}}`
	return parse(fmt.Sprintf(form, kind, image, spec, status)).Object
}

func TestPredictSets(t *testing.T) {
	const (
		stateful, daemon = "StatefulSet", "DaemonSet"
		deleting         = "updateStrategy: {type: OnDelete}"
		behind           = "currentRevision: a, updateRevision: b"
	)
	from := func(partition int) string {
		return fmt.Sprintf("replicas: 3, updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: %d}}", partition)
	}
	const oneByOne = "updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 1, maxSurge: 0}}"
	const surging = "updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 0, maxSurge: 1}}"
	for _, c := range []struct{ kind, before, status, image, after, want, says string }{
		{stateful, from(0), "", "2", from(0), "rollout 3/2", "replaces every pod, 1 at a time"},
		{stateful, "replicas: 1", "", "2", "replicas: 1", "rollout 1/0 downtime", ""},
		{stateful, "replicas: 1", "", "1", "replicas: 3", "scale", "adds 2 pods"},
		{stateful, from(2), "", "2", from(2), "rollout 3/2", "replaces 1 of 3 pods"},
		{stateful, from(3), "", "2", from(3), "none", "partition"},
		{stateful, from(2), behind, "1", from(0), "rollout 3/2", "replaces 2 of 3 pods"},
		{stateful, from(2), "", "1", from(0), "none", ""},
		{stateful, deleting, "", "2", deleting, "none", "OnDelete"},
		{daemon, oneByOne, "desiredNumberScheduled: 5", "2", oneByOne, "rollout 5/4", "every node, 1 at a time"},
		{daemon, oneByOne, "desiredNumberScheduled: 1", "2", oneByOne, "rollout 1/0 downtime", ""},
		{daemon, surging, "desiredNumberScheduled: 5", "2", surging, "rollout 6/5", ""},
		{daemon, oneByOne, "", "2", oneByOne, "rollout", "none has one now"},
		{daemon, oneByOne, "desiredNumberScheduled: 5", "1", surging, "none", ""},
		{daemon, deleting, "desiredNumberScheduled: 5", "2", deleting, "none", "OnDelete"},
		{daemon, deleting, "desiredNumberScheduled: 5", "1", oneByOne, "rollout 5/4", ""},
	} {
		got := must(predict.Update(set(c.kind, "1", c.before, c.status), set(c.kind, c.image, c.after, c.status), nil))
		if brief(got) != c.want {
			t.Errorf("%+v: got %s (%s)", c, brief(got), got.Summary)
		}
		wantText(t, got.Summary, c.says)
	}
}

func TestARecreateStopsEveryPod(t *testing.T) {
	for spec, downtime := range map[string]bool{"replicas: 2": true, "replicas: 0": false} {
		if got := predict.Recreate(set("StatefulSet", "1", spec, "")); (got.Downtime != "") != downtime {
			t.Errorf("%s: got %+v", spec, got)
		}
	}
}
