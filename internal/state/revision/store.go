package revision

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/internal/state/chunk"
)

const (
	// blobLabel differs from a state's label, so that listing the states does not fetch revisions.
	blobLabel  = "alchemy/pack"
	stackLabel = "alchemy/stack"
	stageLabel = "alchemy/stage"
	// partsAnnotation counts a blob's Secrets, and holdsAnnotation is the digest of the content if that is one chart or resource.
	partsAnnotation = "alchemy/parts"
	holdsAnnotation = "alchemy/holds"

	// maxReads limits how many blobs are read at once.
	maxReads = 16
)

// ErrLost matches the error for revision data that is missing, damaged or of a newer format, as opposed to a read that failed.
var ErrLost = errors.New("the revision data is lost")

type lost struct{ error }

func (lost) Is(target error) bool { return target == ErrLost }

// Store reads and writes one stack's blobs.
type Store struct {
	client       *kube.Client
	secrets      kube.Collection
	stack, stage string
}

// NewStore returns the store of a stack's stage. It sends nothing yet.
func NewStore(client *kube.Client, namespace, stack, stage string) Store {
	return Store{client: client, secrets: kube.Secrets.In(namespace), stack: stack, stage: stage}
}

// NewName names a blob of a revision. No two runs choose the same name.
func NewName(number int) string {
	return fmt.Sprintf("r%d-%s", number, strings.ToLower(rand.Text()[:6]))
}

// IsPartOf reports whether a Secret holds history of that stack and stage.
func IsPartOf(secret *kube.Object, stack, stage string) bool {
	labels := secret.GetLabels()
	return labels[blobLabel] != "" && labels[stackLabel] == stack && labels[stageLabel] == stage
}

func (s Store) part(blob string, n int) kube.Ref {
	return s.secrets.Named(fmt.Sprintf("%s.%s-%d", state.Name(s.stack, s.stage), blob, n))
}

// Write stores a blob. holds is the digest of its content, if that is one chart or resource.
func (s Store) Write(ctx context.Context, name, holds string, blob Blob) error {
	blob.Version = Version
	secrets, err := format.Split(&blob)
	if err != nil {
		return err
	}
	for n, secret := range secrets {
		secret.SetName(s.part(name, n).Name)
		secret.SetLabels(map[string]string{blobLabel: name, stackLabel: s.stack, stageLabel: s.stage})
		secret.SetAnnotations(map[string]string{partsAnnotation: strconv.Itoa(len(secrets)), holdsAnnotation: holds})
	}
	return chunk.Create(ctx, s.client, s.secrets, secrets)
}

// Read returns the named blobs. Its error names a Secret that is missing or damaged.
func (s Store) Read(ctx context.Context, names ...string) (map[string]*Blob, error) {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	read := make([]*Blob, len(names))
	var group errgroup.Group
	group.SetLimit(maxReads)
	for n, name := range names {
		group.Go(func() (err error) {
			read[n], err = s.read(ctx, name)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	blobs := map[string]*Blob{}
	for n, name := range names {
		blobs[name] = read[n]
	}
	return blobs, nil
}

func (s Store) read(ctx context.Context, name string) (*Blob, error) {
	failed := func(n int, err error) error {
		return fmt.Errorf("reading Secret %s/%s: %w", s.secrets.Namespace, s.part(name, n).Name, err)
	}
	var secrets []*kube.Object
	for n, parts := 0, 1; n < parts; n++ {
		secret, err := s.client.Get(ctx, s.part(name, n), kube.Whole)
		if secret == nil {
			return nil, failed(n, cmp.Or[error](err, lost{errors.New("it is missing")}))
		}
		parts, secrets = partsOf(secret), append(secrets, secret)
	}
	blob, err := decode(secrets...)
	if err != nil {
		return nil, failed(0, lost{err})
	}
	return blob, nil
}

func partsOf(secret *kube.Object) int {
	parts, _ := strconv.Atoi(secret.GetAnnotations()[partsAnnotation])
	return parts
}

// Listing is the metadata of a stack's blobs, by name.
type Listing map[string][]*kube.Object

// List finds which blobs exist, and reads none.
func (s Store) List(ctx context.Context) (Listing, error) {
	// A key here is that of a stack with the same name, whose state is in another namespace.
	selector := fmt.Sprintf("%s,%s!=%s,%s=%s,%s=%s", blobLabel, blobLabel, keyField, stackLabel, s.stack, stageLabel, s.stage)
	secrets, err := s.client.List(ctx, s.secrets, selector, kube.Metadata)
	listing := Listing{}
	for _, secret := range secrets {
		name := secret.GetLabels()[blobLabel]
		listing[name] = append(listing[name], secret)
	}
	return listing, err
}

// Sound reports whether a new revision can rely on the blob: all of it is there, and nobody has edited it.
func (l Listing) Sound(name string) bool {
	parts := l[name]
	return len(parts) > 0 && len(parts) == partsOf(parts[0]) && !slices.ContainsFunc(parts, isEdited)
}

// isEdited checks the field manager of the data. Any edit takes ownership from Alchemy, and a deleted key has no owner.
func isEdited(secret *kube.Object) bool {
	return !slices.ContainsFunc(secret.GetManagedFields(), func(m metav1.ManagedFieldsEntry) bool {
		return m.Manager == kube.FieldManager && m.FieldsV1 != nil && strings.Contains(m.FieldsV1.GetRawString(), `"f:`+format.DataKey+`"`)
	})
}

// Holdings maps the digest of each separately stored chart or resource to its blob, if that is intact.
func (l Listing) Holdings() map[string]string {
	blobs := map[string]string{}
	for name, parts := range l {
		if digest := parts[0].GetAnnotations()[holdsAnnotation]; digest != "" && l.Sound(name) {
			blobs[digest] = name
		}
	}
	return blobs
}

// Remove deletes the listed blobs.
func (s Store) Remove(ctx context.Context, blobs Listing) error {
	return chunk.Delete(ctx, s.client, s.secrets, slices.Concat(slices.Collect(maps.Values(blobs))...))
}
