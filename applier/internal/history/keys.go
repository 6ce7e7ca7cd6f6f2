package history

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/alchemy/alchemy/applier/internal/clusters"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/internal/cluster"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/internal/state/revision"
)

// Keyring reads and removes the keys that a stack's revision data is encrypted with.
//
// Revisions are stored beside the state, where other people may be allowed to read Secrets. So a resource that may hold the
// value of a Secret in another namespace is encrypted, with a key that is itself a Secret of that namespace.
type Keyring struct {
	Clusters *clusters.Set
	Known    []state.HistoryKey
}

var errKeyGone = errors.New("it is gone")

func isGone(err error) bool { return errors.Is(err, errKeyGone) || errors.Is(err, cluster.ErrGone) }

// isUnavailable reports whether reading a key again cannot help.
func isUnavailable(err error) bool {
	return isGone(err) || errors.Is(err, cluster.ErrUnreachable) || apierrors.IsForbidden(err)
}

func (k Keyring) find(name string) (state.HistoryKey, bool) {
	if n := slices.IndexFunc(k.Known, func(ref state.HistoryKey) bool { return ref.Name == name }); n >= 0 {
		return k.Known[n], true
	}
	return state.HistoryKey{}, false
}

func (k Keyring) clientOf(ctx context.Context, ref state.HistoryKey) (*kube.Client, error) {
	c, err := k.Clusters.Connect(ctx, clusters.Route{Recorded: ref.Cluster}, nil)
	if err != nil {
		return nil, err
	}
	return impatient(c.Client), nil
}

// read returns the named keys, and an error for each one that it lacks.
func (k Keyring) read(ctx context.Context, names []string) (keys map[string]revision.Key, failures map[string]error) {
	var mu sync.Mutex
	keys, failures = map[string]revision.Key{}, map[string]error{}
	parallel.All(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) {
		ref, _ := k.find(name)
		key, err := k.readOne(ctx, ref)
		mu.Lock()
		defer mu.Unlock()
		if keys[name] = key; err != nil {
			failures[name] = fmt.Errorf("reading its key, the Secret %s: %w", path.Join(ref.Namespace, name), err)
		}
	})
	return keys, failures
}

func (k Keyring) readOne(ctx context.Context, ref state.HistoryKey) (revision.Key, error) {
	if ref.Name == "" {
		return nil, errKeyGone
	}
	client, err := k.clientOf(ctx, ref)
	if err != nil {
		return nil, err
	}
	key, err := revision.ReadKey(ctx, client, ref)
	if err == nil && len(key) == 0 {
		return nil, errKeyGone
	}
	return key, err
}

// Remove deletes the keys' Secrets.
func (k Keyring) Remove(ctx context.Context, refs []state.HistoryKey) error {
	return parallel.Each(list.Filter(refs, func(ref state.HistoryKey) bool { return !ref.Copied }), func(ref state.HistoryKey) error {
		client, err := k.clientOf(ctx, ref)
		if errors.Is(err, cluster.ErrGone) {
			return nil
		} else if err != nil {
			return err
		}
		return revision.RemoveKey(ctx, client, ref)
	})
}

// sealingKey is the key that a new revision uses for one namespace.
type sealingKey struct {
	state.HistoryKey
	key revision.Key
	// isNew means that its Secret is still to be created.
	isNew bool
}

func newOf(keys map[model.ObjectID]sealingKey) []sealingKey {
	return list.Filter(slices.Collect(maps.Values(keys)), func(k sealingKey) bool { return k.isNew })
}

func refsOf(keys []sealingKey) []state.HistoryKey {
	return list.Map(keys, func(k sealingKey) state.HistoryKey { return k.HistoryKey })
}

// forSealing returns the newest key of each Namespace, or a new one if that cannot be read.
func (k Keyring) forSealing(ctx context.Context, namespaces []model.ObjectID, newName func(model.ObjectID) string) map[model.ObjectID]sealingKey {
	chosen := parallel.Map(namespaces, func(namespace model.ObjectID) sealingKey {
		if known := list.Filter(k.Known, func(ref state.HistoryKey) bool { return k.namespaceOf(ref) == namespace }); len(known) > 0 {
			if key, err := k.readOne(ctx, known[len(known)-1]); err == nil {
				return sealingKey{HistoryKey: known[len(known)-1], key: key}
			}
		}
		ref := state.HistoryKey{Cluster: k.Clusters.Record(namespace.Cluster), Namespace: namespace.Name, Name: newName(namespace)}
		return sealingKey{ref, revision.NewKey(), true}
	})
	byNamespace := map[model.ObjectID]sealingKey{}
	for n, namespace := range namespaces {
		byNamespace[namespace] = chosen[n]
	}
	return byNamespace
}

// create stores a new key. Its namespace may not exist before the run's objects do.
func (k Keyring) create(ctx context.Context, key sealingKey, stack, stage string) error {
	client, err := k.clientOf(ctx, key.HistoryKey)
	if err != nil {
		return err
	}
	return revision.WriteKey(ctx, client, key.HistoryKey, key.key, stack, stage)
}
