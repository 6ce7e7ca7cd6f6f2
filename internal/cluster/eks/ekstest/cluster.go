package ekstest

import (
	"encoding/base64"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"k8s.io/client-go/rest"
)

// Cluster is an EKS cluster: an endpoint that checks EKS tokens, in front of a real API server.
type Cluster struct {
	aws            *AWS
	account        *account
	name, endpoint string
	authority      []byte
	front          *httptest.Server

	status       string
	unplugged    bool
	expiredUpTo  time.Time
	associations map[string]*association
}

// AddCluster creates an active cluster in the caller's account. Requests with a good token reach the server as config's user.
func (a *AWS) AddCluster(name string, config *rest.Config) *Cluster {
	a.t.Helper()
	target, err := url.Parse(config.Host)
	if err != nil {
		a.t.Fatal(err)
	}
	transport, err := rest.TransportFor(config)
	if err != nil {
		a.t.Fatal(err)
	}
	c := &Cluster{aws: a, name: name, status: "ACTIVE", associations: map[string]*association{}}
	front := httptest.NewUnstartedServer(c.guard(&httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(target); r.Out.Header.Del("Authorization") },
		Transport: transport, ErrorLog: silent,
	}))
	front.EnableHTTP2, front.Config.ErrorLog = true, silent
	front.StartTLS()
	a.t.Cleanup(func() { front.Config.Close() })
	c.endpoint = front.URL
	c.authority = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})
	c.front = front
	a.locked(func() { c.account, a.caller.clusters[name] = a.caller, c })
	return c
}

// SetStatus sets what EKS says of the cluster, such as CREATING or DELETING.
func (c *Cluster) SetStatus(status string) { c.aws.locked(func() { c.status = status }) }

// Delete removes the cluster and its associations. The real API server behind it stays as it is.
func (c *Cluster) Delete() {
	c.aws.locked(func() { delete(c.account.clusters, c.name) })
	c.Unplug(true)
}

// Unplug breaks the way to the API server, or repairs it. EKS goes on calling the cluster active.
func (c *Cluster) Unplug(unplugged bool) { c.aws.locked(func() { c.unplugged = unplugged }) }

// ExpireTokens refuses every token that was signed until now.
func (c *Cluster) ExpireTokens() { c.aws.locked(func() { c.expiredUpTo = time.Now() }) }

// SetRole points each association at another role, as someone might in the console.
func (c *Cluster) SetRole(arn string) {
	c.aws.locked(func() {
		for _, s := range c.associations {
			s.RoleARN = arn
		}
	})
}

func (c *Cluster) arn(resourceType string) string {
	return "arn:aws:eks:" + Region + ":" + c.account.id + ":" + resourceType + "/" + c.name
}

func (c *Cluster) guard(server http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var unplugged, valid bool
		c.aws.locked(func() { unplugged, valid = c.unplugged, c.validToken(r) })
		switch {
		case unplugged:
			c.front.CloseClientConnections()
			panic(http.ErrAbortHandler)
		case !valid:
			http.Error(w, "Unauthorized", http.StatusUnauthorized)
		default:
			c.admitPod(r)
			server.ServeHTTP(w, r)
		}
	}
}

// validToken signs the token's request again, for this cluster's name, and compares, as STS would.
func (c *Cluster) validToken(r *http.Request) bool {
	encoded, prefixed := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer k8s-aws-v1.")
	decoded, err := base64.RawURLEncoding.DecodeString(encoded)
	if !prefixed || err != nil {
		return false
	}
	presigned, err := url.Parse(string(decoded))
	if err != nil {
		return false
	}
	signed, err := time.Parse("20060102T150405Z", presigned.Query().Get("X-Amz-Date"))
	if err != nil || time.Since(signed) > 15*time.Minute || !signed.After(c.expiredUpTo) {
		return false
	}
	unsigned := *presigned
	unsigned.RawQuery = "Action=GetCallerIdentity&Version=2011-06-15&X-Amz-Expires=60"
	request := &http.Request{Method: http.MethodGet, URL: &unsigned, Header: http.Header{"X-K8s-Aws-Id": {c.name}}}
	const emptyPayload = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
	want, _, err := v4.NewSigner().PresignHTTP(r.Context(), aws.Credentials{AccessKeyID: accessKey, SecretAccessKey: secretKey},
		request, emptyPayload, "sts", Region, signed)
	return err == nil && want == string(decoded)
}
