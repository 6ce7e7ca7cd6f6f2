package kube

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/rest"
)

// slowAfter is how long a request may take before it is named.
const slowAfter = 5 * time.Second

// Traced returns a config whose requests go to o.Trace, and the slow ones to o.Report, whichever client sends them.
func Traced(config *rest.Config, o Options) *rest.Config { return traced(config, o, slowAfter) }

func traced(config *rest.Config, o Options, slowAfter time.Duration) *rest.Config {
	webhooks := sync.OnceValue(func() []webhook { return listWebhooks(config) })
	wrapped := rest.CopyConfig(config)
	wrapped.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return tracer{next: next, trace: o.Trace, report: o.Report, slowAfter: slowAfter, webhooks: webhooks}
	})
	return wrapped
}

// tracer times requests. It reads only their method and address, so it cannot show a body or a credential.
type tracer struct {
	next          http.RoundTripper
	trace, report func(string)
	slowAfter     time.Duration
	webhooks      func() []webhook
}

func (t tracer) RoundTrip(request *http.Request) (*http.Response, error) {
	call, began := callOf(request), time.Now()
	named := make(chan struct{})
	slow := time.AfterFunc(t.slowAfter, func() {
		defer close(named)
		if t.report != nil {
			t.report(fmt.Sprintf("slow: %s has taken over %s%s", call, t.slowAfter, t.suspects(call)))
		}
	})
	finish := func(status string) {
		took := time.Since(began).Round(time.Millisecond)
		if !slow.Stop() {
			<-named // or the run could end before it has said why it was slow
		}
		if t.trace != nil {
			t.trace(fmt.Sprintf("%s: %s in %s", call, status, took))
		}
	}
	response, err := t.next.RoundTrip(request)
	switch {
	case err != nil && request.Context().Err() == context.Canceled:
		finish("cancelled")
	case err != nil:
		finish("no answer")
	case call.stream:
		finish(strconv.Itoa(response.StatusCode))
	default:
		response.Body = timedBody{response.Body, sync.OnceFunc(func() { finish(strconv.Itoa(response.StatusCode)) })}
	}
	return response, err
}

// suspects names the webhooks that a write passes through. The server names one only when it fails.
func (t tracer) suspects(c call) string {
	if c.method == http.MethodGet {
		return ""
	}
	var names []string
	for _, hook := range t.webhooks() {
		if hook.intercepts(c) {
			names = append(names, hook.name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "; webhooks with a rule for it: " + strings.Join(names, ", ")
}

// timedBody ends a request's time when its answer has been read.
type timedBody struct {
	io.ReadCloser
	closed func()
}

func (b timedBody) Close() error {
	defer b.closed()
	return b.ReadCloser.Close()
}

// call is what a request asks for. It has only a path if that names no resource, as in discovery.
type call struct {
	method, path                                  string
	group, resource, namespace, name, subresource string
	dryRun, stream                                bool
}

func callOf(request *http.Request) call {
	query := request.URL.Query()
	c := call{method: request.Method, path: request.URL.Path, dryRun: query.Has("dryRun"), stream: query.Has("watch")}
	// A proxy such as Rancher's puts a prefix before the API's own path.
	parts := strings.Split(c.path, "/")
	for len(parts) > 0 && parts[0] != "api" && parts[0] != "apis" {
		parts = parts[1:]
	}
	if len(parts) > 1 && parts[0] == "apis" {
		c.group, parts = parts[1], parts[1:]
	}
	parts = parts[min(2, len(parts)):]
	if len(parts) > 2 && parts[0] == "namespaces" {
		c.namespace, parts = parts[1], parts[2:]
	}
	parts = append(parts, "", "", "")
	c.resource, c.name, c.subresource = parts[0], parts[1], parts[2]
	c.stream = c.stream || c.subresource == "log"
	return c
}

// String reads like "PATCH deployments.apps shop/web (dry run)".
func (c call) String() string {
	text := c.method + " " + strings.TrimSuffix(cmp.Or(c.resource, c.path)+"."+c.group, ".")
	switch {
	case c.resource == "":
		return c.method + " " + c.path
	case c.name != "":
		text += " " + strings.Trim(c.namespace+"/"+c.name+"/"+c.subresource, "/")
	case c.namespace != "":
		text += " in " + c.namespace
	}
	switch {
	case c.dryRun:
		text += " (dry run)"
	case c.stream:
		text += " (stream)"
	}
	return text
}
