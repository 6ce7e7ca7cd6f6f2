// Package ekstest is a fake, on loopback, of the AWS calls that the EKS adapter makes.
// It speaks the SDK's wire protocols, pages every list, checks AWS's limits, and can lag and fail.
package ekstest

import (
	"cmp"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// The caller's account and region, until SwitchAccount.
const (
	Account = "111122223333"
	Region  = "eu-west-1"
)

// MFACode is the one code that every MFA device shows.
const MFACode = "123456"

const accessKey, secretKey = "AKIDDUMMY", "dummy"

// AWS is the fake.
type AWS struct {
	t      testing.TB
	server *httptest.Server

	mu        sync.Mutex
	caller    *account
	accounts  map[string]*account
	calls     []string
	intercept func(call string) Fault
	lag       int
	podLag    int
	serial    int
}

type account struct {
	id           string
	clusters     map[string]*Cluster
	roles        map[string]*role
	repositories map[string]*repository
}

// Fault is what happens to a call. The zero value lets it through.
type Fault struct {
	// Status and Code are answered in place of the result.
	Status int
	Code   string
	// Reset breaks the connection.
	Reset bool
	// After lets the call take effect first.
	After bool
}

var silent = log.New(io.Discard, "", 0)

// Start serves the fake, and points the SDK's environment at it, with no retries, until the test ends.
func Start(t testing.TB) *AWS {
	a := &AWS{t: t, accounts: map[string]*account{}}
	a.SwitchAccount(Account)
	mux := http.NewServeMux()
	mux.HandleFunc("POST /{$}", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Amz-Target") != "" {
			a.serveECR(w, r)
		} else {
			a.serveQuery(w, r)
		}
	})
	a.routeEKS(mux)
	mux.HandleFunc("/v2/", a.serveRegistry)
	a.server = httptest.NewServer(mux)
	t.Cleanup(a.server.Close)

	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	nothing := filepath.Join(t.TempDir(), "none")
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": a.server.URL, "AWS_EC2_METADATA_DISABLED": "true", "AWS_REGION": Region, "AWS_MAX_ATTEMPTS": "1",
		// The client with which the SDK assumes a role is made before it reads AWS_ENDPOINT_URL.
		"AWS_ENDPOINT_URL_STS": a.server.URL,
		"AWS_ACCESS_KEY_ID":    accessKey, "AWS_SECRET_ACCESS_KEY": secretKey,
		"AWS_CONFIG_FILE": nothing, "AWS_SHARED_CREDENTIALS_FILE": nothing,
	} {
		t.Setenv(name, value)
	}
	return a
}

func (a *AWS) locked(f func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	f()
}

// SwitchAccount makes the same credentials belong to another account.
func (a *AWS) SwitchAccount(id string) {
	a.locked(func() {
		if a.accounts[id] == nil {
			a.accounts[id] = &account{id, map[string]*Cluster{}, map[string]*role{}, map[string]*repository{}}
		}
		a.caller = a.accounts[id]
	})
}

// Intercept has f decide the fate of each call, such as "iam:CreateRole", one at a time. nil clears it.
func (a *AWS) Intercept(f func(call string) Fault) { a.locked(func() { a.intercept = f }) }

// Lag makes IAM eventually consistent: a new role, and a detached policy, go unseen by so many calls.
func (a *AWS) Lag(calls int) { a.locked(func() { a.lag = calls }) }

// TakeCalls returns the calls since it was last asked.
func (a *AWS) TakeCalls() (calls []string) {
	a.locked(func() { calls, a.calls = a.calls, nil })
	return calls
}

// Resource is a repository, a role or an association.
type Resource struct {
	// Name is an association's namespace/name.
	Type, Name string
	// Tags is the fake's own map: change it while no call is under way.
	Tags map[string]string
	// Policies are a role's, with inline ones last. Role is an association's.
	Policies []string
	Role     string
	// HasImages is set for a repository that was pushed to.
	HasImages bool
}

// Resources lists the caller's repositories, then roles, then associations.
func (a *AWS) Resources() (all []Resource) {
	a.locked(func() {
		for _, r := range sorted(a.caller.repositories) {
			all = append(all, Resource{Type: "repository", Name: r.Name, Tags: r.tags, HasImages: r.pushed})
		}
		for _, r := range sorted(a.caller.roles) {
			all = append(all, Resource{Type: "role", Name: r.name, Tags: r.tags, Policies: slices.Concat(r.attached, r.inline)})
		}
		for _, c := range sorted(a.caller.clusters) {
			for _, s := range sorted(c.associations) {
				all = append(all, Resource{Type: "association", Name: s.Namespace + "/" + s.ServiceAccount, Tags: s.Tags, Role: s.RoleARN})
			}
		}
	})
	return all
}

// failure is an error as AWS reports it.
type failure struct {
	status        int
	code, message string
}

func fail(status int, code, format string, args ...any) *failure {
	return &failure{status, code, fmt.Sprintf(format, args...)}
}

// call runs one operation, with its fault, and has reply write the outcome in the service's protocol.
func (a *AWS) call(r *http.Request, name string, operation func() (any, *failure), reply func(any, *failure)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.calls = append(a.calls, name)
	var fault Fault
	if a.intercept != nil {
		fault = a.intercept(name)
	}
	switch {
	case !strings.Contains(r.Header.Get("Authorization"), "Credential="+accessKey+"/"):
		reply(nil, fail(http.StatusForbidden, "UnrecognizedClientException", "the security token is invalid"))
		return
	case fault == Fault{}:
		reply(operation())
		return
	case fault.After:
		operation()
	}
	if fault.Reset {
		panic(http.ErrAbortHandler)
	}
	reply(nil, fail(fault.Status, cmp.Or(fault.Code, "ServerException"), "an injected fault"))
}

func sorted[V any](byName map[string]V) []V {
	var values []V
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		values = append(values, byName[name])
	}
	return values
}

// page gives one item at a time, as AWS may, and the token of the next page.
func page[V any](all []V, token string) (items []V, next string) {
	start := min(len(token), len(all))
	if start+1 < len(all) {
		return all[start : start+1], token + "x"
	}
	return all[start:], ""
}
