package rollout

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	cmdutil "k8s.io/kubectl/pkg/cmd/util"
	"k8s.io/kubectl/pkg/polymorphichelpers"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/managers"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

const restartedAt = "kubectl.kubernetes.io/restartedAt"

// Undone is the revision that an undo went to, and what of its configuration did not come back with it.
type Undone struct {
	Revision
	StaleConfig StaleConfig
}

// Undo gives the workload the template of an earlier revision: number, or if
// that is 0 the one before the current. Nothing changes if the revision that it returns is Current.
func (w *Workload) Undo(ctx context.Context, number int64) (Undone, error) {
	live, history, err := w.read(ctx)
	if err != nil {
		return Undone{}, err
	}
	revision, err := pickRevision(history, number)
	if err != nil {
		return Undone{}, fmt.Errorf("%s %w", w.target, err)
	}
	left, err := templateOf(live)
	if err != nil {
		return Undone{}, err
	}
	if !revision.Current {
		rollbacker, err := polymorphichelpers.RollbackerFor(w.target.key().GroupKind(), w.client)
		if err != nil {
			return Undone{}, err
		}
		if _, err := rollbacker.Rollback(live, nil, revision.Number, cmdutil.DryRunNone); err != nil {
			return Undone{}, err
		}
	}
	// An interrupt must not part the two writes.
	if err := w.ownUndoneFields(context.WithoutCancel(ctx)); err != nil {
		return Undone{}, fmt.Errorf("%s has the template of revision %d, but the next apply might leave fields of it behind; "+
			"to mend that, undo to the revision that is now current: %w", w.target, revision.Number, err)
	}
	return Undone{revision, staleConfig(ctx, w.client, w.target.Namespace, revision, left)}, nil
}

func pickRevision(history []Revision, number int64) (Revision, error) {
	var kept []string
	for _, revision := range slices.Backward(history) {
		if revision.Number == number || number == 0 && !revision.Current {
			return revision, nil
		}
		kept = slices.Insert(kept, 0, strconv.FormatInt(revision.Number, 10))
	}
	problem := fmt.Sprintf("has no revision %d", number)
	if number == 0 {
		problem = "has no earlier revision"
	}
	if len(kept) == 0 {
		return Revision{}, fmt.Errorf("%s; none is kept", problem)
	}
	return Revision{}, fmt.Errorf("%s; it has %s", problem, strings.Join(kept, ", "))
}

// ownUndoneFields makes the next apply remove what an undo brought back. The
// server keeps an Update and an Apply apart as owners, even under one name.
func (w *Workload) ownUndoneFields(ctx context.Context) error {
	// The controller is writing the status just now, so conflicts are to be expected.
	backoff := wait.Backoff{Duration: 20 * time.Millisecond, Factor: 1.3, Jitter: 0.5, Steps: 20}
	return retry.RetryOnConflict(backoff, func() error {
		live, err := w.objects.Get(ctx, w.target.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		shares := managers.Of(live)
		updated := shares.Named(kube.FieldManager, metav1.ManagedFieldsOperationUpdate, live.GetAPIVersion())
		undone := undoneAmong(updated.Fields)
		if undone.Empty() {
			return nil
		}
		applied := shares.Ours(updated.APIVersion)
		updated.Fields, applied.Fields = updated.Fields.Difference(undone), applied.Fields.Union(undone)
		entries, err := shares.Entries()
		if err != nil {
			return err
		}
		return w.patch(ctx, map[string]any{"metadata": map[string]any{"resourceVersion": live.GetResourceVersion(), "managedFields": entries}})
	})
}

// undoneAmong is what a rollback writes, less restartedAt: removing that would roll the pods.
func undoneAmong(updated *fieldpath.Set) *fieldpath.Set {
	written := fieldpath.NewSet(fieldpath.MakePathOrDie("spec", "template"), fieldpath.MakePathOrDie("metadata", "annotations"))
	restart := fieldpath.NewSet(
		fieldpath.MakePathOrDie("spec", "template", "metadata", "annotations"),
		fieldpath.MakePathOrDie("spec", "template", "metadata", "annotations", restartedAt),
	)
	return updated.Difference(updated.RecursiveDifference(written)).Difference(restart)
}

// Restart replaces the pods. Its annotation belongs to an Update, so an apply leaves it, and rolls nothing.
func (w *Workload) Restart(ctx context.Context) error {
	live, err := w.objects.Get(ctx, w.target.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if object.Field[bool](live.Object, "spec", "paused") {
		return fmt.Errorf("%s is paused, so its pods would not be replaced; resume it first", w.target)
	}
	// Fractions of a second make each of two quick restarts count.
	annotations := map[string]any{restartedAt: time.Now().UTC().Format(time.RFC3339Nano)}
	return w.patch(ctx, map[string]any{"spec": map[string]any{"template": map[string]any{"metadata": map[string]any{"annotations": annotations}}}})
}

func (w *Workload) patch(ctx context.Context, body map[string]any) error {
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	_, err = w.objects.Patch(ctx, w.target.Name, types.MergePatchType, data, metav1.PatchOptions{FieldManager: kube.FieldManager})
	return err
}
