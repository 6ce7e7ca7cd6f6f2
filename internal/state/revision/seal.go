package revision

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/internal/state/chunk"
)

// Key is the random content of a key Secret. That Secret is in the namespace whose Secrets' values it protects.
type Key []byte

const keyType, keyField = "alchemy/revision-key", "key"

// NewKey returns a random key.
func NewKey() Key { return Key(rand.Text()) }

// KeyName names a key's Secret, after a random text or a digest.
func KeyName(stack, stage, unique string) string {
	return state.Name(stack, stage) + ".key-" + strings.ToLower(unique[:8])
}

// ReadKey returns nil if the key is missing.
func ReadKey(ctx context.Context, client *kube.Client, ref state.HistoryKey) (Key, error) {
	secret, err := client.Get(ctx, kube.Secrets.In(ref.Namespace).Named(ref.Name), kube.Whole)
	if secret == nil {
		return nil, err
	}
	return base64.StdEncoding.DecodeString(object.Field[string](secret.Object, "data", keyField))
}

// WriteKey creates the Secret of a new key.
func WriteKey(ctx context.Context, client *kube.Client, ref state.HistoryKey, key Key, stack, stage string) error {
	secret := keySecret(ref)
	secret.SetLabels(map[string]string{blobLabel: keyField, stackLabel: stack, stageLabel: stage})
	secret.Object["type"], secret.Object["immutable"] = keyType, true
	secret.Object["data"] = map[string]any{keyField: base64.StdEncoding.EncodeToString(key)}
	return chunk.Create(ctx, client, kube.Secrets.In(ref.Namespace), []*kube.Object{secret})
}

// RemoveKey deletes a key's Secret, if it exists.
func RemoveKey(ctx context.Context, client *kube.Client, ref state.HistoryKey) error {
	return chunk.Delete(ctx, client, kube.Secrets.In(ref.Namespace), []*kube.Object{keySecret(ref)})
}

func keySecret(ref state.HistoryKey) *kube.Object {
	secret := &kube.Object{}
	secret.SetGroupVersionKind(kube.Secrets.GroupVersionKind)
	secret.SetName(ref.Name)
	return secret
}

// cipherOf takes all of the keys, so that none of them opens the data alone.
func cipherOf(keys []Key) (cipher.AEAD, error) {
	joined := sha256.New()
	for _, key := range keys {
		fmt.Fprintf(joined, "%d:%s", len(key), key)
	}
	block, err := aes.NewCipher(joined.Sum(nil))
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// Seal encrypts a blob that has one resource or chart, or some params, to be stored within another blob.
func Seal(content Blob, keys []Key) ([]byte, error) {
	aead, err := cipherOf(keys)
	if err != nil {
		return nil, err
	}
	content.Version = Version
	var compressed bytes.Buffer
	zip, _ := gzip.NewWriterLevel(&compressed, format.Level) // the level is valid
	if err := errors.Join(json.NewEncoder(zip).Encode(content), zip.Close()); err != nil {
		return nil, err
	}
	return aead.Seal(nil, nil, compressed.Bytes(), nil), nil
}

// open returns the blob that has the content with that digest: b itself, unless the content is sealed.
func (b *Blob) open(digest string, keys []Key) (*Blob, error) {
	if b.Sealed[digest] == nil {
		return b, nil
	}
	return unseal(b.Sealed[digest], keys)
}

func unseal(sealed []byte, keys []Key) (*Blob, error) {
	aead, err := cipherOf(keys)
	if err != nil {
		return nil, err
	}
	compressed, err := aead.Open(nil, nil, sealed, nil)
	if err != nil {
		return nil, fmt.Errorf("it is damaged, or its key was changed: %w", err)
	}
	zip, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	text, err := io.ReadAll(io.LimitReader(zip, format.MaxSize))
	if err != nil {
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	return parse(text)
}
