package testcluster

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
)

// Request is one request that a Proxy received.
type Request struct {
	Method, Path string
	Query        url.Values
	Body         []byte
	// Status is what the client was answered: zero until then, and for a broken connection.
	Status int
}

// IsWrite reports whether the request asks for a change: it is not a GET, a dry run or a SelfSubjectReview.
func (r Request) IsWrite() bool {
	if r.Method == http.MethodGet || r.Query.Has("dryRun") || strings.HasSuffix(r.Path, "/selfsubjectreviews") {
		return false
	}
	if r.Method != http.MethodDelete {
		return true
	}
	var options metav1.DeleteOptions
	if json.Unmarshal(r.Body, &options) != nil {
		// Typed clients send protobuf.
		if _, _, err := scheme.Codecs.UniversalDeserializer().Decode(r.Body, nil, &options); err != nil {
			return true
		}
	}
	return len(options.DryRun) == 0
}

// Fault is what a Proxy does to a request. The zero value passes it on.
type Fault struct {
	// Status is answered in place of the server's answer, with Message and, in seconds, RetryAfter.
	Status     int
	Message    string
	RetryAfter int
	// Reset breaks the connection, and so also the other requests in flight on it.
	Reset bool
	// After lets the server take the request first.
	After bool
	// Answered is called when the server has answered a request that is passed on. The client waits until it returns.
	Answered func(status int)
}
