package diff

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// obstacles are the removals whose objects can stand in the way of a write or of another delete.
type obstacles struct {
	// all is asked for only when it is needed, since a resource's turn should not cost the size of the stack.
	all       func() []*model.Removal
	replanned bool
	// byKind has those that delete an object, under its id without the name.
	byKind func() map[model.ObjectID][]*model.Removal
	// freeQuota has those whose share of a quota is promised to a new object.
	freeQuota map[*model.Removal]bool
}

func newObstacles(all func() []*model.Removal, replanned bool) obstacles {
	return obstacles{all: all, replanned: replanned, freeQuota: map[*model.Removal]bool{}, byKind: sync.OnceValue(func() map[model.ObjectID][]*model.Removal {
		return list.GroupBy(list.Filter(all(), (*model.Removal).Deletes), func(m *model.Removal) model.ObjectID { return unnamed(m.ID) })
	})}
}

func unnamed(id model.ObjectID) model.ObjectID {
	id.Name = ""
	return id
}

// ofKind lists the removals of the object's kind in its namespace.
func (x obstacles) ofKind(id model.ObjectID) []*model.Removal { return x.byKind()[unnamed(id)] }

// obstaclesOf also sends ahead the webhooks and APIServices of the resources that have left the stack.
func obstaclesOf(in Input, changes *model.ChangeSet) obstacles {
	if in.Replan != nil {
		return newObstacles(sync.OnceValue(in.Replan.Run.Removals), true)
	}
	deleted := list.Filter(changes.Removals(), (*model.Removal).Deletes)
	for _, d := range changes.RemovedResources {
		for _, m := range d.Removals {
			m.First = m.Deletes() && m.ID.Is(object.Interceptors...) && !in.Wanted.Uncertain() && !servesAny(m, deleted)
		}
	}
	return newObstacles(func() []*model.Removal { return deleted }, false)
}

// servesAny reports whether the object is an APIService that some of the removals can be deleted only through.
func servesAny(m *model.Removal, removals []*model.Removal) bool {
	group := object.Field[string](m.Live.Object, "spec", "group")
	return m.ID.Is(object.APIService) &&
		slices.ContainsFunc(removals, func(other *model.Removal) bool { return other.ID.Cluster == m.ID.Cluster && other.ID.Group == group })
}

func portsOf(m *model.Removal) []int64 { return model.NodePorts(m.ID.Key, m.Live.Object) }

// holdingPortsOf lists the departing Services that hold a node port which the resource wants.
func (x obstacles) holdingPortsOf(r *model.ResourceChange) []*model.Removal {
	var entries []*model.Removal
	for _, o := range r.Objects {
		for _, port := range model.NodePorts(o.ID.Key, o.Body.Content()) {
			entries = append(entries, list.Filter(x.all(), func(m *model.Removal) bool {
				return m.Deletes() && m.ID.Cluster == o.ID.Cluster && slices.Contains(portsOf(m), port)
			})...)
		}
	}
	return entries
}

// webhookBehind finds the removal of the webhook that a refusal came from, if this run deletes it.
// The server names the webhook only in its message.
func (x obstacles) webhookBehind(refusal error) *model.Removal {
	if x.replanned || !kube.IsFromWebhook(refusal) {
		return nil
	}
	for _, m := range list.Filter(x.all(), func(m *model.Removal) bool { return m.ID.Is(object.Interceptors...) }) {
		for _, webhook := range object.Items(m.Live.Object, "webhooks") {
			if strings.Contains(refusal.Error(), strconv.Quote(object.Field[string](webhook, "name"))) {
				return m
			}
		}
	}
	return nil
}
