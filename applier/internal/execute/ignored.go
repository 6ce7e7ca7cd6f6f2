package execute

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/preserve"
	"github.com/alchemy/alchemy/applier/internal/ssa"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/kube"
)

// contended outlasts a controller that writes an object many times in a row.
var contended = wait.Backoff{Steps: 15, Duration: 10 * time.Millisecond, Factor: 1.4, Jitter: 1}

// apply sends the body. An object with ignored fields gets their latest values, on the condition that nobody writes it meanwhile.
func apply(ctx context.Context, target ssa.Object, o write, body model.FinalBody) (applied *kube.Object, err error) {
	if o.Ignore == nil || (o.Action == model.Create && o.Replacement() == nil) || o.Action == model.Recreate {
		return target.Apply(ctx, body)
	}
	err = retry.RetryOnConflict(contended, func() error {
		live, err := target.Client.Get(ctx, target.Ref, kube.Whole)
		latest := body
		if live != nil {
			content, _ := preserve.Ignored(body.Content(), live, o.Ignore)
			precondition := map[string]any{"metadata": map[string]any{"resourceVersion": live.GetResourceVersion()}}
			latest, err = o.Body.WithContent(fields.Overlay(content, precondition)).Final()
		}
		if err == nil {
			applied, err = target.Apply(ctx, latest)
		}
		return err
	})
	return applied, err
}
