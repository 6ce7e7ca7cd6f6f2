package testcluster

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
)

// Proxy stands in front of the real server, to record requests and to make them fail.
type Proxy struct {
	// Kubeconfig and Config lead through the proxy, as the user of the Cluster that made it.
	Kubeconfig string
	Config     *rest.Config

	target    *url.URL
	transport http.RoundTripper

	bytes atomic.Int64

	mu        sync.Mutex
	requests  []*Request
	intercept func(Request) Fault
}

type connectionKey struct{}

var silent = log.New(io.Discard, "", 0)

// Proxy starts a proxy, with TLS and HTTP/2, that ends with the test.
func (c *Cluster) Proxy(t testing.TB) *Proxy {
	t.Helper()
	target, err := url.Parse(c.Config.Host)
	check(t, err)
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(c.Config))
	check(t, err)
	p := &Proxy{target: target, transport: transport}

	server := httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	server.EnableHTTP2 = true
	server.Config.ErrorLog = silent
	server.Config.ConnContext = func(ctx context.Context, connection net.Conn) context.Context {
		return context.WithValue(ctx, connectionKey{}, connection)
	}
	server.StartTLS()
	// Not server.Close, which would wait for open watches and blocked interceptors.
	t.Cleanup(func() { server.Config.Close() })

	p.Config = rest.CopyConfig(c.Config)
	p.Config.Host = server.URL
	p.Config.CAData = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	p.Kubeconfig = writeKubeconfig(t, c.server, p.Config)
	return p
}

// Requests returns the requests since the last Reset, in the order received.
func (p *Proxy) Requests() []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	requests := make([]Request, len(p.requests))
	for i, request := range p.requests {
		requests[i] = *request
	}
	return requests
}

// Bytes is the size of the bodies that were passed on since the last Reset, both ways and unpacked.
func (p *Proxy) Bytes() int { return int(p.bytes.Load()) }

// Reset forgets the requests so far.
func (p *Proxy) Reset() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests = nil
	p.bytes.Store(0)
}

// Intercept has f choose the fault for each request. f is called concurrently, and may block. nil clears it.
func (p *Proxy) Intercept(f func(Request) Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.intercept = f
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	request := Request{Method: r.Method, Path: r.URL.Path, Query: r.URL.Query(), Body: body}
	record := request
	answered := func(status int) {
		p.mu.Lock()
		defer p.mu.Unlock()
		record.Status = status
	}
	p.mu.Lock()
	p.requests = append(p.requests, &record)
	intercept := p.intercept
	p.mu.Unlock()

	var fault Fault
	if intercept != nil {
		fault = intercept(request)
	}
	if fault.Status == 0 && !fault.Reset {
		p.forward(w, r, func(status int) {
			answered(status)
			if fault.Answered != nil {
				fault.Answered(status)
			}
		})
		return
	}
	if fault.After && !request.Query.Has("watch") {
		// The server must take it even if the client has left by now.
		ctx, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
		defer cancel()
		p.forward(httptest.NewRecorder(), r.WithContext(ctx), func(int) {})
	}
	if fault.Reset {
		breakConnection(r)
	}
	answered(fault.Status)
	refuse(w, r, fault)
}

func (p *Proxy) forward(w http.ResponseWriter, r *http.Request, answered func(status int)) {
	(&httputil.ReverseProxy{
		Rewrite: func(out *httputil.ProxyRequest) {
			out.SetURL(p.target)
			out.Out.Header.Del("Accept-Encoding") // the transport then unpacks the answer
		},
		Transport: p.transport,
		ErrorLog:  silent,
		ModifyResponse: func(response *http.Response) error {
			p.bytes.Add(max(r.ContentLength, 0))
			response.Body = countedBody{response.Body, &p.bytes}
			answered(response.StatusCode)
			return nil
		},
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) {
			if r.Context().Err() == nil {
				breakConnection(r) // the server is down
			}
		},
	}).ServeHTTP(w, r)
}

type countedBody struct {
	io.ReadCloser
	total *atomic.Int64
}

func (b countedBody) Read(into []byte) (int, error) {
	n, err := b.ReadCloser.Read(into)
	b.total.Add(int64(n))
	return n, err
}

// breakConnection closes the socket under TLS, without a close_notify, and does not return.
func breakConnection(r *http.Request) {
	r.Context().Value(connectionKey{}).(interface{ NetConn() net.Conn }).NetConn().Close()
	panic(http.ErrAbortHandler)
}

func refuse(w http.ResponseWriter, r *http.Request, fault Fault) {
	status := apierrors.NewGenericServerResponse(fault.Status, r.Method, schema.GroupResource{}, "", "", fault.RetryAfter, false).Status()
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	status.Message = cmp.Or(fault.Message, status.Message)
	w.Header().Set("Content-Type", "application/json")
	if fault.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(fault.RetryAfter))
	}
	w.WriteHeader(fault.Status)
	_ = json.NewEncoder(w).Encode(status) // the client may have left
}
