package resolve

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/applier/internal/late"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// readOtherStacks reads the outputs that the resources take from other stacks. Only a drift check can do without one.
func (r *Resolver) readOtherStacks(ctx context.Context, resources []*model.Resource) error {
	used := map[string][]schema.Part{}
	for _, d := range resources {
		for _, part := range list.Filter(late.Parts(d.Spec), func(p schema.Part) bool { return p.Kind == schema.PartOutput }) {
			if !slices.Contains(used[part.Resource], part) {
				used[part.Resource] = append(used[part.Resource], part)
			}
		}
	}
	readers := list.Filter(resources, func(d *model.Resource) bool { return d.Spec.Reads != nil })
	return parallel.Each(readers, func(d *model.Resource) error {
		err := r.readOutputs(ctx, d, used[d.ID])
		if err != nil && r.Request.AsApplied {
			r.Out.Warn(d.ID, "%v", err)
			return nil
		}
		return d.Wrap(err)
	})
}

func (r *Resolver) readOutputs(ctx context.Context, d *model.Resource, parts []schema.Part) error {
	from, cluster := d.Spec.Reads, r.Clusters.Of(d.ID)
	other, err := state.NewStore(cluster.Client, from.StateNamespace, from.Name, from.Stage).Load(ctx)
	if err != nil {
		return err
	}
	if other == nil {
		return state.NotDeployed(ctx, cluster.Client, cluster, from.StateNamespace, from.Name, from.Stage)
	}
	var outputs map[string]json.RawMessage
	if record := other.Resources[schema.OutputsID]; record != nil {
		outputs = record.Outputs
	}
	var errs []error
	for _, part := range parts {
		value, isRecorded := outputs[part.Text]
		if !isRecorded {
			names := strings.Join(slices.Sorted(maps.Keys(outputs)), ", ")
			errs = append(errs, fmt.Errorf("stack %s, stage %s, has no output %q; it has: %s", from.Name, from.Stage, part.Text, cmp.Or(names, "none")))
			continue
		}
		// A value that is no string stays JSON.
		text := string(value)
		_ = json.Unmarshal(value, &text)
		r.Values.Set(part, text)
		d.Imported = append(d.Imported, part.Text, text)
	}
	return errors.Join(errs...)
}

// checkOutputs refuses the stack's outputs if a field in one quotes a secret, since the state would hold that for other stacks to read.
func (r *Resolver) checkOutputs(d *model.Resource) error {
	if d.ID != schema.OutputsID || d.Scope != model.Whole {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(d.Spec.Outputs)) {
		if parts := list.Filter(d.Spec.Outputs[name].Parts, r.Values.IsMasked); len(parts) > 0 {
			return d.Wrap(fmt.Errorf("the output %s takes %s of %s, which has a secret in it, and outputs cannot hold secrets: take a field without it", name, parts[0].Text, parts[0].Resource))
		}
	}
	return nil
}

// noteSettings says what changes in a resource that has no object to show it in: the stack's outputs, and protect.
func (r *Resolver) noteSettings(d *model.Resource) {
	before := cmp.Or(d.Record, &state.Resource{})
	switch {
	case d.Spec.Protect && !before.Protect:
		d.Note("it will be protected")
	case d.DropsProtect():
		d.Note("it will no longer be protected")
	}
	if d.DropsRetain() {
		d.Note("it will no longer be retained")
	}
	if d.ID != schema.OutputsID {
		return
	}
	after := r.Values.Outputs(d.Spec)
	for _, name := range list.Union(slices.Sorted(maps.Keys(after)), slices.Sorted(maps.Keys(before.Outputs))) {
		value := cmp.Or(string(after[name]), "(removed)")
		if slices.ContainsFunc(d.Spec.Outputs[name].Parts, func(p schema.Part) bool { return !r.Values.Known(p) }) {
			value = "(known after apply)"
		}
		if old := string(before.Outputs[name]); old == "" {
			d.Note("%s: %s", name, value)
		} else if old != value {
			d.Note("%s: %s → %s", name, old, value)
		}
	}
}
