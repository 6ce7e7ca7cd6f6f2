package neighbours

import (
	"context"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/internal/state"
)

// source lists one cluster's states: in all namespaces, or if that is forbidden, in those that it was given.
type source struct {
	// store is nil until the cluster is reached, and unreachable is set if that failed.
	store       *state.Store
	record      state.Cluster
	unreachable bool
	// listings are by namespace, and are nil until they are first read. One that is forbidden is not tried again.
	listings  map[string]*state.Others
	forbidden map[string]bool
}

func newSource() *source {
	return &source{listings: map[string]*state.Others{metav1.NamespaceAll: nil}, forbidden: map[string]bool{}}
}

// include reports whether the last read may have missed the namespace.
func (s *source) include(namespace string) (missed bool) {
	if _, known := s.listings[namespace]; known {
		return false
	}
	s.listings[namespace] = nil
	return s.forbidden[metav1.NamespaceAll]
}

// listed is one read of a source.
type listed struct {
	states []state.Found
	// hidden means that only the visible namespaces were listed.
	hidden  bool
	visible []string
	err     error
}

func (s *source) read(ctx context.Context) listed {
	if everywhere := s.readIn(ctx, metav1.NamespaceAll); !s.forbidden[metav1.NamespaceAll] {
		return listed{states: everywhere.states, err: everywhere.err}
	}
	return s.readIn(ctx, slices.Sorted(maps.Keys(s.listings))...)
}

func (s *source) readIn(ctx context.Context, namespaces ...string) listed {
	namespaces = list.Filter(namespaces, func(namespace string) bool { return !s.forbidden[namespace] })
	for _, namespace := range list.Filter(namespaces, func(namespace string) bool { return s.listings[namespace] == nil }) {
		s.listings[namespace] = s.store.Others(namespace)
	}
	all := listed{hidden: true}
	for n, one := range parallel.Map(namespaces, func(namespace string) (one listed) {
		one.states, one.err = s.listings[namespace].Read(ctx)
		return one
	}) {
		switch {
		case apierrors.IsForbidden(one.err):
			s.forbidden[namespaces[n]] = true
		case one.err != nil:
			return one
		default:
			all.states, all.visible = append(all.states, one.states...), append(all.visible, namespaces[n])
		}
	}
	return all
}
