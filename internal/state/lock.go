package state

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// A holder stops writing well before an observer may take its Lease.
const (
	renewEvery    = 3 * time.Second
	pauseAfter    = 10 * time.Second
	leaseDuration = 15 * time.Second
)

// Lock takes the stack's Lease, waiting up to timeout for its holder. It creates a missing state namespace.
func (s *Store) Lock(ctx context.Context, timeout time.Duration, waiting func(string)) (*Lease, error) {
	l := &Lease{store: s, client: s.client.Ungated(), ref: s.lease(s.Name()), holder: holderName(s.writer), acquired: time.Now()}
	var holder LeaseWatch
	var obstacle string
	err := kube.Poll(ctx, timeout, func() (taken bool, err error) {
		was := obstacle
		// Once a request is sent its answer is needed, or an interrupt would leave the Lease behind.
		if obstacle, err = l.take(context.WithoutCancel(ctx), &holder); obstacle != "" && obstacle != was {
			waiting("waiting for the lock: " + obstacle)
		}
		return obstacle == "", err
	})
	if errors.Is(err, kube.ErrTimeout) {
		err = fmt.Errorf("%s; gave up after %s (--lock-timeout)", obstacle, timeout)
	}
	if err != nil {
		return nil, fmt.Errorf("locking the stack, Lease %s/%s: %w", l.ref.Namespace, l.ref.Name, err)
	}
	l.keepRenewing()
	return l, nil
}

func (s *Store) lease(name string) kube.Ref { return kube.Leases.In(s.secrets.Namespace).Named(name) }

func holderName(writer string) string {
	name := "someone"
	if current, err := user.Current(); err == nil {
		name = current.Username
	}
	host, _ := os.Hostname()
	return fmt.Sprintf("%s@%s (pid %d, run %s)", name, host, os.Getpid(), writer)
}

// take tries once to take the Lease. obstacle says why it could not.
func (l *Lease) take(ctx context.Context, holder *LeaseWatch) (obstacle string, err error) {
	err = l.write(ctx)
	if apierrors.IsNotFound(err) {
		if err = l.createNamespace(ctx); err == nil {
			err = l.write(ctx)
		}
	}
	if kube.IsNamespaceTerminating(err) {
		return "namespace " + l.ref.Namespace + " is terminating", nil
	}
	if !apierrors.IsAlreadyExists(err) {
		return "", err
	}
	held, err := l.client.Get(ctx, l.ref, kube.Whole)
	switch {
	case err != nil:
		return "", err
	case held == nil:
		return l.take(ctx, holder)
	case holderOf(held) != l.holder && holder.alive(held):
		return fmt.Sprintf("it is held by %s since %s", holderOf(held), object.Field[string](held.Object, "spec", "acquireTime")), nil
	}
	l.resourceVersion = held.GetResourceVersion()
	if err = l.write(ctx); apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		l.resourceVersion = ""
		return "another run took it first", nil
	}
	return "", err
}

func (l *Lease) createNamespace(ctx context.Context) error {
	namespace := &kube.Object{}
	namespace.SetGroupVersionKind(kube.Namespaces.GroupVersionKind)
	namespace.SetName(l.ref.Namespace)
	created, err := l.client.Apply(ctx, kube.Namespaces.In("").Named(l.ref.Namespace), namespace.Object)
	if err != nil {
		return fmt.Errorf("creating the state's namespace: %w", err)
	}
	l.store.namespaceUID = string(created.GetUID())
	return nil
}

// write creates or renews the Lease.
func (l *Lease) write(ctx context.Context) error {
	sent := time.Now()
	lease := &kube.Object{Object: map[string]any{"spec": map[string]any{
		"holderIdentity":       l.holder,
		"leaseDurationSeconds": int64(leaseDuration.Seconds()),
		"acquireTime":          l.acquired.UTC().Format(metav1.RFC3339Micro),
		"renewTime":            sent.UTC().Format(metav1.RFC3339Micro),
	}}}
	lease.SetGroupVersionKind(kube.Leases.GroupVersionKind)
	lease.SetName(l.ref.Name)
	var saved *kube.Object
	var err error
	if l.resourceVersion == "" {
		saved, err = l.client.Create(ctx, l.ref.Collection, lease.Object)
	} else {
		// With the UID, the server does not create a Lease that has been deleted.
		lease.SetUID(l.uid)
		lease.SetResourceVersion(l.resourceVersion)
		saved, err = l.client.Update(ctx, l.ref, lease.Object)
	}
	if err == nil {
		l.uid, l.resourceVersion, l.written = saved.GetUID(), saved.GetResourceVersion(), sent
	}
	return err
}

func holderOf(lease *kube.Object) string {
	return object.Field[string](lease.Object, "spec", "holderIdentity")
}

// LeaseWatch tracks whether another run's Lease has expired. It uses the local clock, since the holder's may be wrong.
type LeaseWatch struct {
	resourceVersion string
	since           time.Time
}

func (w *LeaseWatch) alive(lease *kube.Object) bool {
	if lease.GetResourceVersion() != w.resourceVersion {
		w.resourceVersion, w.since = lease.GetResourceVersion(), time.Now()
	}
	duration := time.Duration(object.Field[int64](lease.Object, "spec", "leaseDurationSeconds")) * time.Second
	return holderOf(lease) != "" && time.Since(w.since) < min(duration, leaseDuration)
}

// Running reports whether the named state's Lease exists and has not yet been seen to expire.
func (s *Store) Running(ctx context.Context, namespace, name string, watch *LeaseWatch) (bool, error) {
	lease, err := s.client.NoRetryOnForbidden().Get(ctx, kube.Leases.In(namespace).Named(name), kube.Whole)
	return lease != nil && watch.alive(lease), err
}

// HasLease reports whether the stack's Lease exists, even if it has expired.
func (s *Store) HasLease(ctx context.Context) (bool, error) {
	lease, err := s.client.Get(ctx, s.lease(s.Name()), kube.Metadata)
	return lease != nil, err
}
