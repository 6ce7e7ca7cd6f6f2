package rollout

import "time"

// RestartedAt is the pod template's annotation that kubectl changes to restart a workload.
const RestartedAt = "kubectl.kubernetes.io/restartedAt"

// RestartPatch is the merge patch that replaces a workload's pods. If the annotation were
// applied instead, the next apply would remove it and so restart the pods again.
func RestartPatch() map[string]any {
	// Fractions of a second make each of two quick restarts count.
	annotations := map[string]any{RestartedAt: time.Now().UTC().Format(time.RFC3339Nano)}
	return map[string]any{"spec": map[string]any{"template": map[string]any{"metadata": map[string]any{"annotations": annotations}}}}
}
