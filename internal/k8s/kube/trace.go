package kube

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	apirequest "k8s.io/apiserver/pkg/endpoints/request"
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
	case call.streams():
		finish(strconv.Itoa(response.StatusCode))
	default:
		response.Body = timedBody{response.Body, sync.OnceFunc(func() { finish(strconv.Itoa(response.StatusCode)) })}
	}
	return response, err
}

// suspects lists the webhooks that a write passes through. The server names one only when it fails.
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
	*apirequest.RequestInfo
	method string
	dryRun bool
}

var (
	requestInfos = apirequest.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}
	// apiPath leaves out the prefix that a proxy such as Rancher's puts before the API's own path.
	apiPath = regexp.MustCompile(`/apis?/.*`)
)

func callOf(request *http.Request) call {
	address := *request.URL
	address.Path = cmp.Or(apiPath.FindString(address.Path), address.Path)
	info, _ := requestInfos.NewRequestInfo(&http.Request{Method: request.Method, URL: &address}) // even with an error, info has the path
	return call{RequestInfo: info, method: request.Method, dryRun: address.Query().Has("dryRun")}
}

func (c call) streams() bool { return c.Verb == "watch" || c.Subresource == "log" }

// String reads like "PATCH deployments.apps shop/web (dry run)".
func (c call) String() string {
	text := c.method + " " + strings.TrimSuffix(c.Resource+"."+c.APIGroup, ".")
	switch {
	case c.Resource == "":
		return c.method + " " + c.Path
	case c.Name != "" && c.Resource == "namespaces": // the library gives a Namespace its own name as its namespace
		text += " " + strings.Trim(c.Name+"/"+c.Subresource, "/")
	case c.Name != "":
		text += " " + strings.Trim(c.Namespace+"/"+c.Name+"/"+c.Subresource, "/")
	case c.Namespace != "":
		text += " in " + c.Namespace
	}
	switch {
	case c.dryRun:
		text += " (dry run)"
	case c.streams():
		text += " (stream)"
	}
	return text
}
