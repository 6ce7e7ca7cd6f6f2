package applier

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/alchemy/alchemy/schema"
)

// workOut resolves, diffs, tries and guards the plan, and returns the changes to show.
func (r *run) workOut(ctx context.Context, plan *schema.Plan) (*Changes, error) {
	if err := r.resolve(ctx, plan); err != nil {
		return nil, err
	}
	r.departed = diff(r.before, r.steps, &r.wanted)
	if len(r.Only) > 0 {
		r.confine()
	}
	if err := r.inspect(ctx, r.departures()); err != nil {
		return nil, err
	}
	r.obstructive = filter(r.departures(), (*departure).mayObstruct)
	writing := filter(r.steps, (*step).writes)
	r.writing = len(writing)
	if err := r.preflight(ctx, writing); err != nil {
		return nil, err
	}
	var err error
	if r.refusals, err = r.guard(ctx, writing, r.departures()); err != nil {
		return nil, err
	}
	r.advise(ctx, writing)
	return r.changes(), nil
}

// resolve does the reading: it settles what each selected resource makes, and what is there now.
func (r *run) resolve(ctx context.Context, plan *schema.Plan) error {
	for i := range plan.Resources {
		resource := &plan.Resources[i]
		s := &step{Resource: resource, record: r.before.Resources[resource.ID], extent: untouched}
		r.steps, r.byID[s.ID] = append(r.steps, s), s
	}
	if err := r.selectOnly(); err != nil {
		return err
	}
	selected := filter(r.steps, func(s *step) bool { return s.extent != unselected })
	if err := errors.Join(r.readSecrets(selected), r.connect(ctx, selected)); err != nil {
		return err
	}
	waves := r.waves(selected)
	for _, wave := range waves {
		if err := each(wave, func(s *step) error { return s.fault(r.measure(ctx, s)) }); err != nil {
			return err
		}
		if err := r.expand(ctx, filter(wave, (*step).writes), time.Time{}); err != nil {
			return err
		}
	}
	isUnserved := func(s *step) bool { return s.unserved != nil }
	if len(waves) > 1 { // a later wave may have brought the CRD
		if err := r.expand(ctx, filter(selected, isUnserved), time.Time{}); err != nil {
			return err
		}
	}
	if err := each(filter(selected, isUnserved), func(s *step) error { return r.judgeUnserved(ctx, s) }); err != nil {
		return err
	}
	if err := r.mergeNamespaces(ctx); err != nil {
		return err
	}
	return r.relate()
}

func (r *run) connect(ctx context.Context, steps []*step) error {
	first := map[schema.Connection]*step{}
	var distinct []*step
	for _, s := range steps {
		if first[s.Cluster] == nil {
			first[s.Cluster], distinct = s, append(distinct, s)
		}
	}
	err := each(distinct, func(s *step) error {
		member, err := r.fleet.Connect(ctx, s.Cluster)
		if err == nil {
			r.announce(member)
			if s.site = r.sites.of(member); r.Wait && member.Access.Sandbox {
				return errors.New("--wait cannot pass in the sandbox: it has no node, so no pod runs")
			}
		}
		return s.fault(err)
	})
	for _, s := range steps {
		s.site = first[s.Cluster].site
	}
	return err
}

// waves groups the steps so that each comes after those whose late values it uses,
// and none before one that it depends on. The steps of a wave share their reads.
func (r *run) waves(steps []*step) [][]*step {
	var waves [][]*step
	wave := map[string]int{}
	for _, s := range steps {
		n := 0
		for _, id := range s.DependsOn {
			n = max(n, wave[id])
		}
		for part := range s.parts {
			if part.Resource != "" && part.Resource != s.ID {
				n = max(n, wave[part.Resource]+1)
			}
		}
		for wave[s.ID] = n; len(waves) <= n; {
			waves = append(waves, nil)
		}
		waves[n] = append(waves[n], s)
	}
	return waves
}

// measure settles how much of the resource is to be written: the rule "only on change".
func (r *run) measure(ctx context.Context, s *step) error {
	if err := r.planWorkload(ctx, s); err != nil {
		return err
	}
	s.fingerprint = r.fingerprint(s)
	switch {
	case r.purpose == drifting:
		if r.isApplied(s) {
			s.extent = partly
		}
	case s.changed() || r.Force:
		s.extent = wholly
		return nil
	case s.record.Unready && !s.site.Access.Sandbox:
		s.extent = partly
	}
	return r.recall(ctx, s)
}

// expand makes the steps' objects, places them, and reads what is live. It asks for no discovery older than since.
func (r *run) expand(ctx context.Context, steps []*step, since time.Time) error {
	if err := each(steps, func(s *step) error { return s.fault(r.make(ctx, s, since)) }); err != nil {
		return err
	}
	if err := r.renderWithNewAPIs(ctx, steps, since); err != nil {
		return err
	}
	if err := r.place(ctx, steps, since); err != nil {
		return err
	}
	return r.readLive(ctx, steps)
}

// followsChange reports whether a resource that s depends on, at any remove, is still to be written.
func (r *run) followsChange(s *step) bool {
	if r.ledger != nil {
		return false // by a step's turn, they all have been
	}
	seen := map[string]bool{}
	var writes func(id string) bool
	writes = func(id string) bool {
		if seen[id] {
			return false
		}
		seen[id] = true
		return r.byID[id].extent == wholly || slices.ContainsFunc(r.byID[id].DependsOn, writes)
	}
	return slices.ContainsFunc(s.DependsOn, writes) || slices.ContainsFunc(s.after, writes)
}
