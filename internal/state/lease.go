package state

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/alchemy/alchemy/internal/k8s/kube"
)

// ErrLockLost means that this run may write no more.
var ErrLockLost = errors.New("the stack's lock was lost")

// Lease is a held lock, renewed until it is released.
type Lease struct {
	store    *Store
	client   *kube.Client
	ref      kube.Ref
	holder   string
	acquired time.Time

	// These belong to the goroutine that renews.
	uid             types.UID
	resourceVersion string
	written         time.Time

	stop    context.CancelFunc
	stopped chan struct{}

	mu      sync.Mutex
	renewed time.Time
	lost    error
}

func (l *Lease) keepRenewing() {
	ctx, stop := context.WithCancel(context.Background())
	l.stop, l.stopped, l.renewed = stop, make(chan struct{}), l.written
	go func() {
		defer close(l.stopped)
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(renewEvery):
			}
			err := l.renew(ctx)
			l.mu.Lock()
			switch {
			case err == nil:
				l.renewed = l.written
			case errors.Is(err, ErrLockLost):
				l.lost = err
				stop()
			}
			l.mu.Unlock()
		}
	}()
}

func (l *Lease) renew(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, renewEvery)
	defer cancel()
	err := l.write(ctx)
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		// The answer to an earlier renewal may have been lost.
		if err = l.confirm(ctx); err == nil {
			err = l.write(ctx)
		}
	}
	if err != nil || time.Since(l.renewed) < pauseAfter {
		return err
	}
	// A Lease does not fence, so after a pause the state must be checked too.
	head, err := l.client.Get(ctx, l.store.head(), kube.Metadata)
	if err == nil && l.store.saved.Load() && !l.store.wrote(head) {
		return fmt.Errorf("%w: %w", ErrLockLost, ErrChanged)
	}
	return err
}

// confirm reads the Lease, to see that it is still this run's.
func (l *Lease) confirm(ctx context.Context) error {
	held, err := l.client.Get(ctx, l.ref, kube.Whole)
	switch {
	case err != nil:
		return err
	case held == nil:
		return fmt.Errorf("%w: its Lease was deleted", ErrLockLost)
	case holderOf(held) != l.holder:
		return fmt.Errorf("%w to %s", ErrLockLost, holderOf(held))
	}
	l.resourceVersion = held.GetResourceVersion()
	return nil
}

// Held returns nil when it is safe to write. It pauses while the Lease is overdue.
func (l *Lease) Held(ctx context.Context) error {
	err := kube.Poll(ctx, l.client.RetryTimeout(), func() (bool, error) {
		l.mu.Lock()
		defer l.mu.Unlock()
		return time.Since(l.renewed) < pauseAfter, l.lost
	})
	if errors.Is(err, kube.ErrTimeout) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.lost = fmt.Errorf("%w: its Lease could not be renewed", ErrLockLost)
		return l.lost
	}
	return err
}

// Release stops the renewals and deletes the Lease, if it is still this run's.
func (l *Lease) Release(ctx context.Context) error {
	l.stop()
	<-l.stopped
	remove := func() error {
		_, err := l.client.Within(leaseDuration).Delete(ctx, l.ref, metav1.Preconditions{ResourceVersion: &l.resourceVersion}, metav1.DeletePropagationBackground)
		return err
	}
	err := remove()
	if apierrors.IsConflict(err) {
		if err = l.confirm(ctx); err == nil {
			err = remove()
		}
	}
	if err != nil && !errors.Is(err, ErrLockLost) {
		return fmt.Errorf("releasing the lock, which expires by itself: %w", err)
	}
	return nil
}
