package watch

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/alchemy/alchemy/internal/k8s/managers"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/rollout"
	"github.com/alchemy/alchemy/internal/rollout/health"
)

// pvc is ready when it is bound, or when only a pod that uses it can make it so.
func (sc *statusCheck) pvc(ctx context.Context, pvc *corev1.PersistentVolumeClaim) {
	if pvc.Status.Phase == corev1.ClaimBound {
		sc.status.pass(Ready)
		return
	}
	sc.status.set(health.Result{State: health.NotYet, Reason: "it is not bound to a volume"})
	if pvc.Status.Phase != corev1.ClaimLost && sc.waitsForConsumer(ctx, pvc) {
		sc.status.pass(Ready)
	} else if event := sc.lastEvent(ctx, pvc, withReason("ProvisioningFailed", "FailedBinding")); event != nil {
		sc.status.Detail += ": " + event.Message
	}
}

func (sc *statusCheck) waitsForConsumer(ctx context.Context, pvc *corev1.PersistentVolumeClaim) bool {
	name := cmp.Or(pvc.Annotations[corev1.BetaStorageClassAnnotation], ptr.Deref(pvc.Spec.StorageClassName, ""))
	if name == "" || pvc.Spec.VolumeName != "" { // one that names its volume is bound at once, whatever its class
		return false
	}
	s := sc.object
	if s.class == nil || s.class.Name != name {
		s.class = sc.watcher.cache.Track(rollout.Target{APIVersion: "storage.k8s.io/v1", Kind: "StorageClass", Name: name})
	}
	found, _, err := s.class.Fetch(ctx)
	if class, ok := found.(*storagev1.StorageClass); ok {
		return ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer
	}
	if !errors.Is(err, rollout.ErrForbidden) {
		sc.readErr = err
	}
	// A user who may not read the class can still see the volume controller's event.
	return sc.lastEvent(ctx, pvc, withReason("WaitForFirstConsumer", "WaitForPodScheduled")) != nil
}

// service is ready unless it is a load balancer with no address.
func (sc *statusCheck) service(service *corev1.Service) {
	sc.status.pass(Ready)
	if sc.status.trivial = service.Spec.Type != corev1.ServiceTypeLoadBalancer; sc.status.trivial {
		return
	}
	hasAddress := func(ingress corev1.LoadBalancerIngress) bool { return ingress.IP != "" || ingress.Hostname != "" }
	if !slices.ContainsFunc(service.Status.LoadBalancer.Ingress, hasAddress) {
		sc.status.set(health.Result{State: health.NotYet, Reason: "its load balancer has no address yet"})
	}
}

// apiCheckTime is how long the aggregator may take to find that an APIService's backend does not answer.
const apiCheckTime = 7 * time.Second

// apiService is ready when it is available. Its status has no generation, and stays as it is if a new backend answers too.
// So a condition from before the last write counts only once the aggregator has had time to change it.
func (sc *statusCheck) apiService(ctx context.Context, body map[string]any) {
	sc.status.set(health.ByCondition(body, "Available"))
	if !sc.status.done || sc.options.snapshot || object.Field[map[string]any](body, "spec", "service") == nil {
		return
	}
	live, err := sc.object.Get(ctx) // the cache has no managed fields
	unchecked := err != nil
	if sc.readErr = err; err == nil {
		var written, checked time.Time
		for _, m := range live.GetManagedFields() {
			if m.Time != nil && m.Subresource == "" && m.Time.After(written) {
				written = m.Time.Time
			}
		}
		for _, condition := range object.Items(body, "status", "conditions") {
			checked, _ = time.Parse(time.RFC3339, object.Field[string](condition, "lastTransitionTime")) // Available is the only one
		}
		unchecked = !checked.After(written) && !sc.lasted(written, apiCheckTime)
	}
	if unchecked {
		sc.status.set(health.Result{State: health.NotYet, Reason: "it has not been checked since it changed"})
	}
}

// passIfPausedByStack passes a workload that the stack itself pauses or suspends with that field of its spec.
// The cache has no managed fields, so it reads the workload again, once for each generation.
func (sc *statusCheck) passIfPausedByStack(ctx context.Context, workload metav1.Object, field string) bool {
	s := sc.object
	if sc.options.RunToCompletion || s.pausedByOthers == workload.GetGeneration() {
		return false
	}
	live, err := s.Get(ctx)
	if err != nil {
		sc.readErr = err
		return false
	}
	if shares := managers.Of(live); !object.Field[bool](live.Object, "spec", field) || !shares.WeOwn(fieldpath.MakePathOrDie("spec", field)) {
		s.pausedByOthers = live.GetGeneration()
		return false
	}
	sc.status.pass(Paused)
	sc.status.Detail = "the stack sets spec." + field
	sc.status.passNote = "its pods not updated, because " + sc.status.Detail
	return true
}
