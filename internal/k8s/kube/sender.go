package kube

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/url"
	"time"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilnet "k8s.io/apimachinery/pkg/util/net"

	"github.com/alchemy/alchemy/internal/k8s/object"
)

// sender queues, sends and retries requests, whatever they ask for.
type sender struct {
	options Options
	http    *http.Client
	base    *url.URL
	slots   chan struct{}
	retries *retryLog

	// These are set by the Client's variants.
	noRetryOnForbidden, skipQueue, ungated bool
}

type request struct {
	method, path        string
	query               url.Values
	contentType, accept string
	body                []byte
	dryRun              bool
}

func (r request) writes() bool { return r.method != http.MethodGet && !r.dryRun }

func (s *sender) decode(ctx context.Context, r request, into any) error {
	body, err := s.send(ctx, r)
	if err != nil {
		return err
	}
	return utiljson.Unmarshal(body, into)
}

// exchange sends body as JSON, and returns the object in the answer.
func (s *sender) exchange(ctx context.Context, r request, body any) (*Object, error) {
	var err error
	if r.body, err = object.Marshal(body); err != nil {
		return nil, err
	}
	answer := &Object{}
	if err := s.decode(ctx, r, &answer.Object); err != nil {
		return nil, err
	}
	return answer, nil
}

// attemptTimeout is longer than the server's own limit for a request, which is a minute.
const attemptTimeout = 70 * time.Second

// attempt sends the request once.
func (s *sender) attempt(ctx context.Context, r request) ([]byte, error) {
	if !s.skipQueue {
		select {
		case s.slots <- struct{}{}:
			defer func() { <-s.slots }()
		case <-ctx.Done():
		}
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if r.writes() && !s.ungated {
		if err := s.options.BeforeWrite(ctx); err != nil {
			return nil, err
		}
		// An interrupt lets a write in flight finish, so that its result is recorded.
		ctx = context.WithoutCancel(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()

	address := s.base.JoinPath(r.path)
	address.RawQuery = r.query.Encode()
	message, err := http.NewRequestWithContext(ctx, r.method, address.String(), bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	message.Header.Set("Accept", r.accept)
	if r.contentType != "" {
		message.Header.Set("Content-Type", r.contentType)
	}
	response, err := s.http.Do(message)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	warnings, _ := utilnet.ParseWarningHeaders(response.Header["Warning"])
	for _, warning := range warnings {
		s.options.Warn(warning.Text)
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, statusError(response, body)
	}
	return body, nil
}
