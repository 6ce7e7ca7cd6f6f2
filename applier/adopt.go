package applier

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/alchemy/alchemy/internal/object"
)

// adoptable refuses to adopt a workload whose container has another name: lists merge by name, so it would gain a second one.
func (i *item) adoptable() error {
	if i.action != Adopt || i.Container == "" {
		return nil
	}
	var names []string
	for _, container := range object.Items(i.live.Object, "spec", "template", "spec", "containers") {
		names = append(names, object.Field[string](container, "name"))
	}
	if slices.Contains(names, i.Container) {
		return nil
	}
	return fmt.Errorf("cannot be adopted: its containers are %s, and none is named %s, so it would gain a second one; "+
		"write it as a Manifest, or delete and create it with --recreate", strings.Join(names, ", "), i.Container)
}

// nameSharers notes which other stack records an object that the step adopts.
func (r *run) nameSharers(ctx context.Context, s *step) error {
	for _, i := range filter(s.items, func(i *item) bool { return i.action == Adopt }) {
		others, err := r.others(ctx, time.Time{})
		if err != nil {
			return err
		}
		for _, other := range others.on(r.sites.record(i.cluster), i.Key) {
			i.note = other.String() + " has it too"
		}
	}
	return nil
}
