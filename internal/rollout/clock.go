package rollout

import (
	"net/http"
	"sync/atomic"
	"time"
)

// serverClock tells the cluster's time, so that a wrong clock on the user's
// machine cannot make a pod that has just started look overdue.
type serverClock struct{ ahead atomic.Int64 }

func (c *serverClock) now() time.Time { return time.Now().Add(time.Duration(c.ahead.Load())) }

func (c *serverClock) wrap(next http.RoundTripper) http.RoundTripper { return dateReader{next, c} }

type dateReader struct {
	next  http.RoundTripper
	clock *serverClock
}

func (r dateReader) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := r.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		r.clock.ahead.Store(int64(time.Until(date)))
	}
	return response, nil
}
