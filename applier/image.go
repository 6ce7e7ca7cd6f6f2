package applier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"

	"github.com/alchemy/alchemy/internal/cluster"
	"github.com/alchemy/alchemy/internal/image"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// build is a step's image, built by this run or by an earlier one.
type build struct {
	source schema.ImageSource
	state.Image
	// needed means that no earlier run has built this source for this place.
	needed bool
	done   chan struct{}
	err    error
}

// planImage finds the image of an unchanged source in the state, under any id.
func (r *run) planImage(ctx context.Context, s *step) error {
	if s.Workload.Image == nil {
		return nil
	}
	destination := s.Cluster.Registry + "/" + s.Workload.Name
	if s.Cluster.Registry == "" {
		if r.cloudOf(s) == nil {
			return errors.New("its image has no place to go: set cluster.registry")
		}
		needs := r.cloudOf(s).Needs(cluster.Workload{Owner: r.owner(), Namespace: s.Namespace, Name: s.Workload.Name, WantsRepository: true})
		destination = fmt.Sprint(s.site.Record.Account, needs)
	}
	s.build = &build{source: *s.Workload.Image, needed: true}
	s.build.Fingerprint = r.keyed(map[string]any{"source": s.build.source.Fingerprint, "destination": destination})
	reference := r.built[s.build.Fingerprint]
	if reference != "" && r.Force && s.Cluster.Registry != "" && image.Lost(ctx, reference) {
		s.note("its registry no longer has %s", reference)
	} else if reference != "" {
		s.build.Reference, s.build.needed = reference, false
		s.late.set(schema.PartImage, 0, reference)
	}
	return nil
}

// imagesOf maps the fingerprint of each recorded image to its reference.
func imagesOf(s *state.State) map[string]string {
	built := map[string]string{}
	for _, record := range s.Resources {
		if record.Image != nil {
			built[record.Image.Fingerprint] = record.Image.Reference
		}
	}
	return built
}

// startBuilds builds every new image at once, whatever its resource waits for.
func (r *run) startBuilds(ctx context.Context) {
	slots := make(chan struct{}, max(2, runtime.NumCPU()))
	for _, s := range filter(r.steps, func(s *step) bool { return s.build != nil && s.build.needed && !s.intended.IsZero() }) {
		b := s.build
		b.done = make(chan struct{})
		r.background.Go(func() {
			defer close(b.done)
			slots <- struct{}{}
			defer func() { <-slots }()
			if b.Reference, b.err = r.push(ctx, s); b.err == nil {
				s.late.set(schema.PartImage, 0, b.Reference)
			}
		})
	}
}

func (r *run) push(ctx context.Context, s *step) (reference string, err error) {
	to := cluster.Repository{Address: strings.TrimSuffix(s.Cluster.Registry, "/") + "/" + s.Workload.Name}
	if s.Cluster.Registry == "" {
		if err = r.mayWrite(ctx); err == nil {
			to, err = r.cloudOf(s).Repository(ctx, r.workload(s))
		}
	}
	if err != nil {
		return "", err
	}
	return image.Push(ctx, r.stack.Dir, s.build.source, to, r.progressOf(s.ID))
}

func (b *build) wait() error {
	if b == nil || b.done == nil {
		return nil
	}
	<-b.done
	return b.err
}

func (b *build) describe() string {
	if b == nil || !b.needed {
		return ""
	}
	return cmp.Or(b.source.Main, b.source.Context)
}

func (b *build) record() *state.Image {
	if b == nil {
		return nil
	}
	return &b.Image
}
