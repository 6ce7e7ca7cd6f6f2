// Package kube sends Alchemy's requests to one API server: it limits how many are in flight,
// retries them where that can help, and returns errors that are safe to show.
package kube

import (
	"context"
	"time"

	"k8s.io/client-go/rest"
)

// Options set up a Client.
type Options struct {
	// Parallel is the most requests in flight.
	Parallel     int
	RetryTimeout time.Duration
	// BeforeWrite is called before each attempt at a write. It may block, or refuse the write.
	BeforeWrite func(context.Context) error
	// ReadOnly is for a command that writes nothing. It cannot be waiting for a new permission, so a 403 to a read is not retried.
	ReadOnly bool
	// Retrying says why requests are sent again, once for each reason. Warn passes on the server's warnings.
	Retrying, Warn func(string)
	// Report, if set, is told of slow requests and of how many were retried. Trace, if set, is told of every request.
	Report, Trace func(string)
}

// The defaults of the flags behind Options.
const (
	DefaultParallel     = 32
	DefaultRetryTimeout = time.Minute
)

// Client talks to one API server. Its variants share its connections and its discovery.
type Client struct {
	sender
	apis *discoveryCache
	// dropped is set in a lenient client.
	dropped func(path string)
}

// New returns a client. It sends nothing yet.
func New(config *rest.Config, o Options) (*Client, error) {
	config = rest.CopyConfig(config)
	config.UserAgent = "alchemy"
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	base, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	return &Client{
		sender: sender{options: o, http: client, base: base, slots: make(chan struct{}, o.Parallel), retries: &retryLog{reasons: map[string]bool{}}},
		apis:   &discoveryCache{},
	}, nil
}

// NoRetryOnForbidden is a variant for checks. It does not retry a 403, or an error from a webhook.
func (c Client) NoRetryOnForbidden() *Client { c.noRetryOnForbidden = true; return &c }

// SkipQueue is a variant that does not queue behind other requests.
func (c Client) SkipQueue() *Client { c.skipQueue = true; return &c }

// Ungated is a variant whose writes skip BeforeWrite.
func (c Client) Ungated() *Client { c.ungated = true; return &c }

// Within is a variant that retries for no longer than limit.
func (c Client) Within(limit time.Duration) *Client {
	c.options.RetryTimeout = min(limit, c.options.RetryTimeout)
	return &c
}

// RetryTimeout is how long the client keeps trying.
func (c *Client) RetryTimeout() time.Duration { return c.options.RetryTimeout }
