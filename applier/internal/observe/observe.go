// Package observe reads the clusters: live objects, dry runs, and whatever else the diff asks. It writes nothing.
package observe

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/alchemy/alchemy/applier/internal/clusters"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/neighbours"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/applier/internal/report"
	"github.com/alchemy/alchemy/applier/internal/ssa"
	"github.com/alchemy/alchemy/internal/k8s/kube"
)

// Observer answers questions for one run.
type Observer struct {
	Recorded   *model.Recorded
	Clusters   *clusters.Set
	Neighbours *neighbours.Reader
	Out        *report.Reporter
}

// ReadLive reads objects whose kinds are served, and returns the answers in their order.
func (o Observer) ReadLive(ctx context.Context, objects []model.LiveRead) []*kube.Read {
	reads := make([]*kube.Read, len(objects))
	byCluster := map[*clusters.Cluster][]*kube.Read{}
	for n, asked := range objects {
		desired := asked.Object
		reads[n] = &kube.Read{Ref: desired.Ref, Detail: asked.Detail, Expected: o.Recorded.Entry(desired.ID) != nil}
		c := o.Clusters.Of(desired.Resource)
		byCluster[c] = append(byCluster[c], reads[n])
	}
	parallel.All(slices.Collect(maps.Keys(byCluster)), func(c *clusters.Cluster) { c.Client.ReadAll(ctx, byCluster[c]) })
	return reads
}

// Answer returns what is known, together with the answers to the questions.
func (o Observer) Answer(ctx context.Context, q model.Questions, known model.Observed) (model.Observed, error) {
	for _, entry := range q.Find {
		o.Neighbours.Include(model.IDOf(&entry))
		o.Neighbours.IncludeStates(entry.SharedWith)
	}
	err := parallel.Do(
		func() error {
			found, err := o.Find(ctx, q.Find)
			known.Found = joined(known.Found, found)
			return err
		},
		func() (err error) {
			if q.Others {
				known.Others, err = o.Neighbours.Since(ctx, time.Time{})
			}
			return err
		},
		func() error {
			known.Autoscalers = joined(known.Autoscalers, o.autoscalers(ctx, q.Autoscalers))
			return nil
		},
		func() error {
			known.DryRuns = joined(known.DryRuns, o.dryRuns(ctx, q.DryRuns))
			return nil
		},
	)
	return known, cmp.Or(err, context.Cause(ctx))
}

// joined adds the earlier answers to the new ones, and leaves the earlier map as it is.
func joined[K comparable, V any](earlier, added map[K]V) map[K]V {
	if len(added) == 0 {
		return earlier
	}
	maps.Copy(added, earlier)
	return added
}

// autoscalers lists those of the workloads' namespaces.
func (o Observer) autoscalers(ctx context.Context, workloads []*model.DesiredObject) map[model.ObjectID]model.Autoscalers {
	answers := parallel.Map(workloads, func(w *model.DesiredObject) model.Autoscalers {
		found, err := o.Clusters.Of(w.Resource).CachedList(ctx, kube.Autoscalers.In(w.ID.Namespace), "")
		return model.Autoscalers{Items: found, Err: err}
	})
	byNamespace := map[model.ObjectID]model.Autoscalers{}
	for n, w := range workloads {
		byNamespace[w.ID.NamespaceID()] = answers[n]
	}
	return byNamespace
}

func (o Observer) dryRuns(ctx context.Context, requests []model.DryRunRequest) map[model.DryRunKey]model.DryRun {
	answers := parallel.Map(requests, func(r model.DryRunRequest) model.DryRun { return o.dryRun(ctx, r) })
	byKey := make(map[model.DryRunKey]model.DryRun, len(requests))
	for n, r := range requests {
		byKey[r.DryRunKey] = answers[n]
	}
	return byKey
}

func (o Observer) dryRun(ctx context.Context, r model.DryRunRequest) (answer model.DryRun) {
	target := ssa.Object{Client: o.Clusters.Of(r.Object.Resource).Client, Ref: r.Object.Ref, Autoscaled: r.Autoscaled, Reclaimed: r.Object.Reclaimed}
	if !r.Patient {
		target.Client = target.Client.NoRetryOnForbidden()
	}
	var unknown []string
	if r.Lenient {
		target.Client = target.Client.Lenient(func(path string) { unknown = append(unknown, path) })
	}
	switch r.Kind {
	case model.TryCreate:
		answer = target.TryCreate(ctx, r.Object.Body, r.FreedPorts)
	case model.TryRecreate:
		if r.As != "" {
			answer = target.TryInPlaceOf(ctx, r.Object.Body, r.As)
		} else {
			answer = target.TryRecreate(ctx, r.Object.Body, r.FreedPorts)
		}
	case model.TryUpdate:
		answer = target.TryUpdate(ctx, r.Object.Body, r.Live, r.FreedPorts)
		if r.MayWorkAround {
			answer = target.TryWorkaround(ctx, r.Object.Body, r.Live, answer)
		}
	}
	answer.Unknown = unknown
	return answer
}
