// Package chunk stores a JSON document in Secrets: gzipped, and split into chunks that each fit in one Secret.
// The caller names and labels the Secrets, and keeps their order.
package chunk

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

const (
	// size leaves room under the 1 MiB limit of a Secret.
	size = 900 << 10
	// maxInFlight limits how many Secrets are created or deleted at once.
	maxInFlight = 16
)

// Format describes the Secrets that hold documents of type T.
type Format[T any] struct {
	// SecretType is the Secrets' type, and DataKey is the one key in their data.
	SecretType, DataKey string
	// Level is the gzip compression level.
	Level int
	// MaxSize limits a document once it is decompressed, in bytes.
	MaxSize int64
}

// Split encodes a document as one or more Secrets, which have no metadata yet.
func (f Format[T]) Split(document *T) ([]*kube.Object, error) {
	var compressed bytes.Buffer
	zip, err := gzip.NewWriterLevel(&compressed, f.Level)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(json.NewEncoder(zip).Encode(document), zip.Close()); err != nil {
		return nil, err
	}
	var secrets []*kube.Object
	for chunk := range slices.Chunk(compressed.Bytes(), size) {
		secret := &kube.Object{Object: map[string]any{
			"type": f.SecretType,
			"data": map[string]any{f.DataKey: base64.StdEncoding.EncodeToString(chunk)},
		}}
		secret.SetGroupVersionKind(kube.Secrets.GroupVersionKind)
		secrets = append(secrets, secret)
	}
	return secrets, nil
}

// Join returns the JSON that the Secrets hold. The caller decodes it, since each format has its own rules for versions.
func (f Format[T]) Join(secrets ...*kube.Object) ([]byte, error) {
	var compressed []byte
	for _, secret := range secrets {
		var err error
		compressed, err = base64.StdEncoding.AppendDecode(compressed, []byte(object.Field[string](secret.Object, "data", f.DataKey)))
		if err != nil {
			return nil, err
		}
	}
	zip, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(zip, f.MaxSize+1))
	if err != nil {
		return nil, err
	}
	if int64(len(text)) > f.MaxSize {
		return nil, fmt.Errorf("it is larger than %d MiB", f.MaxSize>>20)
	}
	return text, nil
}

// Create creates the Secrets. Their names must be unique to this write, so that
// a Secret which already exists can only come from an attempt whose response was lost.
func Create(ctx context.Context, client *kube.Client, in kube.Collection, secrets []*kube.Object) error {
	return forEach(secrets, func(secret *kube.Object) error {
		if _, err := client.Create(ctx, in, secret.Object); !apierrors.IsAlreadyExists(err) {
			return err
		}
		return nil
	})
}

// Delete deletes those of the Secrets that still exist.
func Delete(ctx context.Context, client *kube.Client, in kube.Collection, secrets []*kube.Object) error {
	return forEach(secrets, func(secret *kube.Object) error {
		_, err := client.Delete(ctx, in.Named(secret.GetName()), metav1.Preconditions{}, metav1.DeletePropagationBackground)
		return err
	})
}

func forEach(secrets []*kube.Object, send func(*kube.Object) error) error {
	var group errgroup.Group
	group.SetLimit(maxInFlight)
	for _, secret := range secrets {
		group.Go(func() error { return send(secret) })
	}
	return group.Wait()
}
