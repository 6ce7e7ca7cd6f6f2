package watch

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/rollout/health"
)

// statusGracePeriod is how long a controller that may never write a status gets to write one.
const statusGracePeriod = 30 * time.Second

// custom checks a custom resource.
func (sc *statusCheck) custom(ctx context.Context, body map[string]any) {
	item := unstructured.Unstructured{Object: body}
	sc.status.set(health.ByConditions(body))
	status := object.Field[map[string]any](body, "status")
	if !sc.status.done || len(object.Items(status, "conditions")) > 0 || status["observedGeneration"] != nil {
		return
	}
	// An object that no controller has seen yet has nothing that says it is not ready.
	declared, err := sc.watcher.declaredStatus(ctx, sc.object.CRDName(), item.GroupVersionKind().Version)
	noStatus := health.Result{State: health.NotYet, Reason: "its controller has not written a status yet"}
	switch {
	case err != nil:
		sc.status.set(noStatus)
		sc.readErr = err
	case len(status) > 0 && !reflect.DeepEqual(status, declared.byDefault):
	case declared.hasColumn:
		sc.status.set(noStatus)
	case !declared.hasConditions && !declared.forbidden:
	case !sc.lasted(item.GetCreationTimestamp().Time, statusGracePeriod):
		sc.status.set(noStatus)
	case declared.forbidden:
		sc.status.passNote = fmt.Sprintf("no status after %s, and this user may not read its CRD to see if it should have one", statusGracePeriod)
	default:
		sc.status.passNote = fmt.Sprintf("no status after %s: its controller may write none", statusGracePeriod)
	}
}

// declaredStatus is what one version of a CRD says about its objects' status.
type declaredStatus struct {
	// hasColumn means that a printer column shows a field of the status, so a controller does write one.
	hasColumn     bool
	hasConditions bool
	byDefault     map[string]any
	forbidden     bool
}

// declaredStatus reads each CRD once. A kind of an aggregated API has none, and declares nothing.
func (w *Watcher) declaredStatus(ctx context.Context, name, version string) (declaredStatus, error) {
	w.crdsMu.Lock()
	defer w.crdsMu.Unlock()
	key := name + "/" + version
	if declared, known := w.crds[key]; known {
		return declared, nil
	}
	crd, err := w.cache.Client.Get(ctx, kube.CRDs.In("").Named(name), kube.Whole)
	declared := declaredStatus{forbidden: apierrors.IsForbidden(err)}
	if err != nil && !declared.forbidden {
		return declared, err
	}
	if crd != nil {
		declared = declaredBy(crd.Object, version)
	}
	w.crds[key] = declared
	return declared, nil
}

func declaredBy(crd map[string]any, version string) (declared declaredStatus) {
	for _, served := range object.Items(crd, "spec", "versions") {
		if served["name"] != version {
			continue
		}
		status := object.Field[map[string]any](served, "schema", "openAPIV3Schema", "properties", "status")
		declared.hasConditions = object.Field[map[string]any](status, "properties", "conditions") != nil
		declared.byDefault = defaultOf(status)
		declared.hasColumn = slices.ContainsFunc(object.Items(served, "additionalPrinterColumns"), func(column map[string]any) bool {
			return fields.Under(object.Field[string](column, "jsonPath"), ".status")
		})
	}
	return declared
}

// defaultOf is the status that the API server gives a new object.
func defaultOf(statusSchema map[string]any) map[string]any {
	status := maps.Clone(object.Field[map[string]any](statusSchema, "default"))
	properties := object.Field[map[string]any](statusSchema, "properties")
	for name := range properties {
		if value := object.Field[map[string]any](properties, name)["default"]; status != nil && status[name] == nil && value != nil {
			status[name] = value
		}
	}
	return status
}
