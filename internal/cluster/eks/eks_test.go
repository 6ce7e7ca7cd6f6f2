package eks

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/alchemy/alchemy/internal/cluster"
	"github.com/alchemy/alchemy/internal/cluster/eks/ekstest"
	"github.com/alchemy/alchemy/internal/dev/testcluster"
	"github.com/alchemy/alchemy/schema"
)

func TestMain(m *testing.M) { os.Exit(testcluster.Main(m)) }

var prod = schema.Connection{EKS: schema.EKS{Name: "prod"}}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startAWS has the cluster prod, for tests that never ask its API server.
func startAWS(t *testing.T) (*ekstest.AWS, *ekstest.Cluster) {
	unused := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(unused.Close)
	fake := ekstest.Start(t)
	return fake, fake.AddCluster("prod", &rest.Config{Host: unused.URL})
}

func TestConnectsAndRenewsItsToken(t *testing.T) {
	server := testcluster.Start(t, testcluster.Options{NoControllers: true})
	fake := ekstest.Start(t)
	eksCluster := fake.AddCluster("prod", server.Config)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	access, err := New(prod, "").Connect(ctx)
	must(t, err)
	if access.Account != ekstest.Account || access.Route.EKS != (schema.EKS{Name: "prod", Region: ekstest.Region}) {
		t.Errorf("got account %s and route %+v", access.Account, access.Route)
	}
	client := discovery.NewDiscoveryClientForConfigOrDie(access.Config)
	_, err = client.ServerVersion()
	must(t, err)

	interrupt()
	eksCluster.ExpireTokens()
	if _, err = client.ServerVersion(); !apierrors.IsUnauthorized(err) {
		t.Fatalf("the old token gives %v", err)
	}
	must(t, wait.PollUntilContextTimeout(t.Context(), 200*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		_, err := client.ServerVersion()
		return err == nil, nil
	}))
	if calls := fake.TakeCalls(); len(calls) != 1 {
		t.Errorf("calls to AWS: %v, want one", calls)
	}
}

func TestATokenEndsBeforeEKSOrItsCredentialsEndIt(t *testing.T) {
	startAWS(t)
	s, err := newSession(prod.EKS, "")
	must(t, err)
	token, err := tokenSource{s}.Token()
	must(t, err)
	if token.Expiry.IsZero() || time.Until(token.Expiry) > 14*time.Minute {
		t.Errorf("it ends at %v", token.Expiry)
	}
	soon := time.Now().Add(time.Minute)
	s.credentials = aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
		return aws.Credentials{CanExpire: true, Expires: soon}, nil
	})
	token, err = tokenSource{s}.Token()
	must(t, err)
	if !token.Expiry.Equal(soon) {
		t.Errorf("it ends at %v, and its credentials at %v", token.Expiry, soon)
	}
}

func TestGoneUnreachableOrRefused(t *testing.T) {
	type world struct {
		*testing.T
		*ekstest.AWS
		prod *ekstest.Cluster
	}
	failing := func(fault ekstest.Fault) func(world) {
		return func(w world) { w.Intercept(func(string) ekstest.Fault { return fault }) }
	}
	for name, c := range map[string]struct {
		arrange func(world)
		want    error
		says    string
	}{
		"deleted":       {func(w world) { w.prod.Delete() }, cluster.ErrGone, ekstest.Account},
		"deleting":      {func(w world) { w.prod.SetStatus("DELETING") }, cluster.ErrGone, "being deleted"},
		"creating":      {func(w world) { w.prod.SetStatus("CREATING") }, cluster.ErrUnreachable, "CREATING"},
		"other account": {func(w world) { w.SwitchAccount("444455556666") }, cluster.ErrUnreachable, "444455556666"},
		"namesake being deleted in another account": {func(w world) {
			w.SwitchAccount("444455556666")
			w.AddCluster("prod", &rest.Config{}).SetStatus("DELETING")
		}, cluster.ErrUnreachable, "444455556666"},
		"network fault":  {failing(ekstest.Fault{Reset: true}), cluster.ErrUnreachable, "DescribeCluster"},
		"outage":         {failing(ekstest.Fault{Status: 503}), cluster.ErrUnreachable, "503"},
		"denied":         {failing(ekstest.Fault{Status: 403, Code: "AccessDeniedException"}), nil, "AccessDenied"},
		"wrong key":      {func(w world) { w.Setenv("AWS_ACCESS_KEY_ID", "other") }, nil, "security token"},
		"no credentials": {func(w world) { w.Setenv("AWS_ACCESS_KEY_ID", "") }, nil, "no AWS credentials"},
		"no region":      {func(w world) { w.Setenv("AWS_REGION", "") }, nil, "eks.region"},
	} {
		t.Run(name, func(t *testing.T) {
			fake, eksCluster := startAWS(t)
			c.arrange(world{t, fake, eksCluster})
			_, err := New(prod, ekstest.Account).Connect(t.Context())
			if err == nil || !strings.Contains(err.Error(), c.says) {
				t.Fatalf("got %v, want it to say %q", err, c.says)
			}
			for _, verdict := range []error{cluster.ErrGone, cluster.ErrUnreachable} {
				if errors.Is(err, verdict) != errors.Is(c.want, verdict) {
					t.Errorf("got %v, want %v", err, c.want)
				}
			}
		})
	}
}

func TestAProfileGivesRegionAndCredentials(t *testing.T) {
	startAWS(t)
	file := filepath.Join(t.TempDir(), "config")
	must(t, os.WriteFile(file, []byte("[profile work]\nregion = us-east-2\naws_secret_access_key = s\naws_access_key_id = "+os.Getenv("AWS_ACCESS_KEY_ID")), 0o600))
	t.Setenv("AWS_CONFIG_FILE", file)
	t.Setenv("AWS_REGION", "")
	t.Setenv("AWS_ACCESS_KEY_ID", "other")
	route := schema.Connection{EKS: schema.EKS{Name: "prod", Profile: "work"}}
	access, err := New(route, "").Connect(t.Context())
	must(t, err)
	if access.Route.EKS.Region != "us-east-2" {
		t.Errorf("the route is %+v", access.Route)
	}
	route.EKS.Profile = "absent"
	if _, err := New(route, "").Connect(t.Context()); err == nil || !strings.Contains(err.Error(), "absent") {
		t.Errorf("got %v", err)
	}
}
