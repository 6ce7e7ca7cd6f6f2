package state

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/alchemy/alchemy/internal/dev/testcluster"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

func TestMain(m *testing.M) { os.Exit(testcluster.Main(m)) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func storeBehind(t *testing.T, proxy *testcluster.Proxy, namespace string) *Store {
	client, err := kube.New(proxy.Config, kube.Options{
		Parallel: 4, RetryTimeout: time.Minute, Retrying: func(string) {}, Warn: func(string) {},
		BeforeWrite: func(context.Context) error { return nil },
	})
	must(t, err)
	return NewStore(client, namespace, "shop", "default")
}

// withObjects has names of the greatest length, which hardly compress.
func withObjects(n int, seed uint64) *State {
	random := rand.New(rand.NewPCG(seed, 0))
	s := New("shop", "default")
	s.Clusters["c1"] = Cluster{Server: "https://127.0.0.1"}
	s.Resources["set"] = &Resource{Cluster: "c1", Fingerprint: "applied"}
	for range n {
		var name strings.Builder
		for name.Len() < 253 {
			fmt.Fprintf(&name, "%016x", random.Uint64())
		}
		s.Resources["set"].Objects = append(s.Resources["set"].Objects,
			&Entry{Cluster: "c1", Key: object.Key{Kind: "ConfigMap", Namespace: "shop", Name: name.String()[:253]}, Version: "v1"})
	}
	return s
}

func TestTwentyThousandObjectsSpill(t *testing.T) {
	cluster := testcluster.Shared(t)
	namespace, writing, reading := cluster.Namespace(t), cluster.Proxy(t), cluster.Proxy(t)
	writer, reader := storeBehind(t, writing, namespace), storeBehind(t, reading, namespace)
	secrets := func() int {
		list, err := cluster.Client.CoreV1().Secrets(namespace).List(t.Context(), metav1.ListOptions{})
		must(t, err)
		return len(list.Items)
	}
	loads := func(want *State) {
		t.Helper()
		got, err := reader.Load(t.Context())
		if must(t, err); !reflect.DeepEqual(got, want) {
			t.Fatal("the state that was read is not the one that was saved")
		}
	}
	first, second := withObjects(20_000, 1), withObjects(20_000, 2)
	must(t, writer.Save(t.Context(), first))
	loads(first)
	spilled := secrets()
	if spilled < 3 {
		t.Fatalf("the state has %d Secrets", spilled)
	}

	// A writer that dies before its head leaves the earlier state whole.
	writing.Intercept(func(r testcluster.Request) (fault testcluster.Fault) {
		if r.Method == http.MethodPut {
			fault.Status = 400
		}
		return fault
	})
	if writer.Save(t.Context(), second) == nil {
		t.Fatal("the save was not cut")
	}
	writing.Intercept(nil)
	loads(first)

	// A reader that is overtaken between the head and a part starts again.
	overtaken := false
	reading.Intercept(func(r testcluster.Request) testcluster.Fault {
		if strings.Contains(r.Path, "default.") && !overtaken {
			if overtaken = true; writer.Save(t.Context(), second) != nil {
				t.Error("the second save failed")
			}
		}
		return testcluster.Fault{}
	})
	loads(second)
	if got := secrets(); got != spilled {
		t.Errorf("%d Secrets after an update, want %d", got, spilled)
	}

	must(t, writer.Remove(t.Context(), New("shop", "default")))
	if got := secrets(); got != 0 {
		t.Errorf("%d Secrets are left", got)
	}
}

func TestAWriteCarriesTheVersionLastRead(t *testing.T) {
	cluster := testcluster.Shared(t)
	namespace, proxy := cluster.Namespace(t), cluster.Proxy(t)
	first, second := storeBehind(t, proxy, namespace), storeBehind(t, proxy, namespace)
	s := withObjects(1, 1)
	must(t, first.Save(t.Context(), s))
	if err := second.Save(t.Context(), s); !errors.Is(err, ErrChanged) {
		t.Errorf("a second creation: %v", err)
	}
	_, err := second.Load(t.Context())
	must(t, err)
	must(t, second.Save(t.Context(), s))
	if err := first.Save(t.Context(), s); !errors.Is(err, ErrChanged) {
		t.Errorf("a write from the earlier holder: %v", err)
	}
	if err := first.Remove(t.Context(), s); !errors.Is(err, ErrChanged) {
		t.Errorf("a removal by the earlier holder: %v", err)
	}
}
