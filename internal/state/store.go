package state

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/state/chunk"
)

// ErrChanged means that another run wrote the state after this one read it.
var ErrChanged = errors.New("another run has changed the state")

// Store reads and writes one stack's state. Load, Save and Remove are for one goroutine at a time.
type Store struct {
	client       *kube.Client
	secrets      kube.Collection
	stack, stage string
	// writer distinguishes this store's writes from those of any other run.
	writer string
	writes int
	// saved is read by the Lease's goroutine too.
	saved atomic.Bool

	// What the last read or write saw. The version is empty if there is no state.
	resourceVersion, uid string
	hasParts             bool
	// namespaceUID is set if Lock created the state's Namespace.
	namespaceUID string
}

// NewStore returns the store of a stack's stage. It sends nothing yet.
func NewStore(client *kube.Client, namespace, stack, stage string) *Store {
	return &Store{
		client: client.SkipQueue(), secrets: kube.Secrets.In(namespace),
		stack: stack, stage: stage, writer: strings.ToLower(rand.Text()[:10]),
	}
}

// Name is that of the state's head Secret.
func (s *Store) Name() string { return Name(s.stack, s.stage) }

// Namespace is the one that holds the state.
func (s *Store) Namespace() string { return s.secrets.Namespace }

func (s *Store) head() kube.Ref { return s.secrets.Named(s.Name()) }

func (s *Store) failed(doing string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s the state, Secret %s/%s: %w", doing, s.secrets.Namespace, s.Name(), err)
}

// Load returns nil if the stack has no state.
func (s *Store) Load(ctx context.Context) (*State, error) {
	for seen := ""; ; seen = s.resourceVersion {
		head, err := s.client.Get(ctx, s.head(), kube.Whole)
		if head == nil {
			s.resourceVersion, s.uid, s.hasParts = "", "", false
			return nil, s.failed("reading", err)
		}
		s.resourceVersion, s.uid, s.hasParts = head.GetResourceVersion(), string(head.GetUID()), len(partsOf(head)) > 0
		parts, whole := map[string]*kube.Object{}, true
		for _, name := range partsOf(head) {
			if parts[name], err = s.client.Get(ctx, s.secrets.Named(name), kube.Whole); err != nil {
				return nil, s.failed("reading", err)
			}
			whole = whole && parts[name] != nil
		}
		// If a part is missing, read again: a writer may have replaced it. If the head has not changed, the part is lost.
		if whole || seen == s.resourceVersion {
			return assemble(head, parts)
		}
	}
}

// Save replaces the state that was last read or saved, or returns ErrChanged.
// New parts are written under new names before the head that names them, so no reader sees half of an update.
func (s *Store) Save(ctx context.Context, record *State) error {
	record.SecretUID, record.NamespaceUID = s.uid, cmp.Or(s.namespaceUID, record.NamespaceUID)
	secrets, err := format.Split(record)
	if err != nil {
		return err
	}
	s.writes++
	write := fmt.Sprintf("%s-%d", s.writer, s.writes)
	var parts []string
	for i, part := range secrets[1:] {
		part.SetName(fmt.Sprintf("%s.%s-%d", s.Name(), write, i+1))
		part.SetLabels(s.labels(partRole))
		parts = append(parts, part.GetName())
	}
	if err := chunk.Create(ctx, s.client, s.secrets, secrets[1:]); err != nil {
		return s.failed("saving", err)
	}
	head := secrets[0]
	head.SetName(s.Name())
	head.SetLabels(s.labels(headRole))
	head.SetAnnotations(map[string]string{writeAnnotation: write, partsAnnotation: strings.Join(parts, " ")})
	if err := s.writeHead(ctx, head); err != nil {
		return s.failed("saving", err)
	}
	hadParts := s.hasParts
	s.hasParts = len(parts) > 0
	if s.hasParts || hadParts {
		return s.failed("deleting old parts of", s.removeParts(ctx, parts))
	}
	return nil
}

func (s *Store) writeHead(ctx context.Context, head *kube.Object) error {
	var saved *kube.Object
	var err error
	if s.resourceVersion == "" {
		saved, err = s.client.Create(ctx, s.secrets, head.Object)
	} else {
		head.SetResourceVersion(s.resourceVersion)
		saved, err = s.client.Update(ctx, s.head(), head.Object)
	}
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) {
		if saved, err = s.client.Get(ctx, s.head(), kube.Metadata); err != nil {
			return err
		}
		if !s.wrote(saved) {
			return ErrChanged
		}
		// The head is this store's own: the answer to this write or an earlier one was lost, or someone labelled it.
		if saved.GetAnnotations()[writeAnnotation] != head.GetAnnotations()[writeAnnotation] {
			head.SetResourceVersion(saved.GetResourceVersion())
			saved, err = s.client.Update(ctx, s.head(), head.Object)
		}
	}
	if err == nil {
		s.resourceVersion, s.uid = saved.GetResourceVersion(), string(saved.GetUID())
		s.saved.Store(true)
	}
	return err
}

func (s *Store) wrote(head *kube.Object) bool {
	return head != nil && strings.HasPrefix(head.GetAnnotations()[writeAnnotation], s.writer)
}

// removeParts deletes all parts but those to keep, also any that a killed run left.
func (s *Store) removeParts(ctx context.Context, keep []string) error {
	selector := fmt.Sprintf("%s=%s,%s=%s,%s=%s", roleLabel, partRole, stackLabel, s.stack, stageLabel, s.stage)
	parts, err := s.client.NoRetryOnForbidden().List(ctx, s.secrets, selector, kube.Metadata)
	if apierrors.IsForbidden(err) && len(keep) == 0 {
		return nil
	}
	if err != nil {
		return err
	}
	return chunk.Delete(ctx, s.client, s.secrets, slices.DeleteFunc(parts, func(part *kube.Object) bool { return slices.Contains(keep, part.GetName()) }))
}

// Remove deletes a state that has no resources left.
func (s *Store) Remove(ctx context.Context, empty *State) error {
	if s.hasParts {
		// The head must stop naming its parts before they go.
		if err := s.Save(ctx, empty); err != nil {
			return err
		}
	}
	err := s.removeParts(ctx, nil)
	if err == nil && s.resourceVersion != "" {
		_, err = s.client.Delete(ctx, s.head(), metav1.Preconditions{ResourceVersion: &s.resourceVersion}, metav1.DeletePropagationBackground)
	}
	if apierrors.IsConflict(err) {
		err = ErrChanged
	}
	return s.failed("removing", err)
}
