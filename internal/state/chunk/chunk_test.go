package chunk

import (
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

var format = Format[[]byte]{SecretType: "test", DataKey: "bytes", Level: gzip.BestSpeed, MaxSize: 3 << 20}

func split(t *testing.T, document []byte) []*kube.Object {
	t.Helper()
	secrets, err := format.Split(&document)
	if err != nil {
		t.Fatal(err)
	}
	return secrets
}

func TestALargeDocumentNeedsAllOfItsSecretsInOrder(t *testing.T) {
	want := make([]byte, 2<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(want)
	secrets := split(t, want)
	if len(secrets) != 3 {
		t.Fatalf("got %d Secrets, want 3", len(secrets))
	}
	var got []byte
	text, err := format.Join(secrets...)
	if err != nil || json.Unmarshal(text, &got) != nil || !slices.Equal(got, want) {
		t.Errorf("got %d bytes back, and error %v", len(got), err)
	}
	for name, damaged := range map[string][]*kube.Object{
		"no first": secrets[1:], "no middle": {secrets[0], secrets[2]}, "no last": secrets[:2], "swapped": {secrets[0], secrets[2], secrets[1]},
	} {
		if _, err := format.Join(damaged...); err == nil {
			t.Errorf("%s: it was read", name)
		}
	}
}

func TestTruncatedDataIsRefused(t *testing.T) {
	secret := split(t, []byte("a document"))[0]
	data := object.Field[map[string]any](secret.Object, "data")
	whole, err := base64.StdEncoding.DecodeString(data[format.DataKey].(string))
	if err != nil {
		t.Fatal(err)
	}
	for n := range whole {
		data[format.DataKey] = base64.StdEncoding.EncodeToString(whole[:n])
		if _, err := format.Join(secret); err == nil {
			t.Errorf("the first %d of %d bytes were read", n, len(whole))
		}
	}
}

func TestADocumentOverTheLimitIsRefused(t *testing.T) {
	if _, err := format.Join(split(t, make([]byte, format.MaxSize))...); err == nil || err.Error() != "it is larger than 3 MiB" {
		t.Errorf("got %v", err)
	}
}
