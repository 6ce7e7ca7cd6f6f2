package execute

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/wanted"
	"github.com/alchemy/alchemy/internal/k8s/kube"
)

// progress is what the writer has done to one object.
type progress struct {
	// sent is set before a request that the server may take, and applied after one that it took.
	sent    atomic.Bool
	applied atomic.Pointer[receipt]
	// trimmed is set once a field that the server does not know has been left out.
	trimmed atomic.Bool
}

// receipt is what the run keeps of an object that it has applied. The server's whole answer is larger than the object's body.
type receipt struct {
	uid, resourceVersion string
	generation           int64
	// hook is all of the metadata, if some chart has the object as a hook, which it may delete or recreate.
	hook *kube.Object
}

func (w *writer) receiptOf(o write, applied *kube.Object) *receipt {
	r := &receipt{uid: string(applied.GetUID()), resourceVersion: applied.GetResourceVersion(), generation: applied.GetGeneration()}
	if o.Hook != nil || slices.ContainsFunc(w.Wanted.Owners(o.ID), func(m wanted.Owner) bool { return m.Hook }) {
		r.hook = applied
	}
	return r
}

func (w *writer) progressOf(id model.ObjectID) *progress {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.progress[id] == nil {
		w.progress[id] = &progress{}
	}
	return w.progress[id]
}

// applied is nil unless this run has applied the object, and not deleted it since.
func (w *writer) applied(id model.ObjectID) *receipt { return w.progressOf(id).applied.Load() }

// appliedHook is the metadata of a hook that this run has applied and not deleted since, or nil.
func (w *writer) appliedHook(id model.ObjectID) *kube.Object {
	return cmp.Or(w.applied(id), &receipt{}).hook
}

// sent has those of the resource's objects that this run may have changed.
func (w *writer) sent(r *model.ResourceChange) map[model.ObjectID]bool {
	sent := map[model.ObjectID]bool{}
	for _, o := range list.Filter(r.Objects, func(o *model.ObjectChange) bool { return w.progressOf(o.ID).sent.Load() }) {
		sent[o.ID] = true
	}
	return sent
}
