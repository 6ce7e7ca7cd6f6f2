package kube

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
)

// A real server loses this race only by chance, so its answer is replayed.
func TestOnlyAConflictOfQuotaAdmissionIsRetried(t *testing.T) {
	quotas := Resource{GroupVersionKind: schema.GroupVersionKind{Version: "v1", Kind: "ResourceQuota"}, Plural: "resourcequotas", Namespaced: true}
	for name, c := range map[string]struct {
		written  Resource
		conflict string
		retried  bool
	}{
		"admission lost a race":    {Secrets, "resourcequotas", true},
		"the object changed":       {Secrets, "secrets", false},
		"the quota itself changed": {quotas, "resourcequotas", false},
	} {
		answers := make(chan *apierrors.StatusError, 1)
		answers <- apierrors.NewConflict(schema.GroupResource{Resource: c.conflict}, "a", errors.New("the object has been modified"))
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			select {
			case refusal := <-answers:
				refusal.ErrStatus.Kind = "Status"
				w.WriteHeader(http.StatusConflict)
				_ = json.NewEncoder(w).Encode(refusal.ErrStatus)
			default:
				_, _ = w.Write([]byte("{}"))
			}
		}))
		defer server.Close()
		client, err := New(&rest.Config{Host: server.URL}, Options{
			Parallel: 1, RetryTimeout: time.Minute, BeforeWrite: func(context.Context) error { return nil }, Retrying: func(string) {},
		})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := client.Apply(t.Context(), c.written.In("shop").Named("a"), nil); (err == nil) != c.retried {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
