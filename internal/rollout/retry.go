package rollout

import (
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// retrier sends a request again while the server fails. It works beneath
// kubectl's history and rollback, whose errors no longer say what went wrong.
// Every patch that a Workload sends can be sent twice.
type retrier struct {
	next     http.RoundTripper
	patience time.Duration
}

func (r retrier) RoundTrip(request *http.Request) (*http.Response, error) {
	giveUp, delay := time.Now().Add(r.patience), growingDelay()
	for {
		response, err := r.next.RoundTrip(request)
		if err == nil && response.StatusCode < http.StatusInternalServerError || time.Now().After(giveUp) {
			return response, err
		}
		if err == nil {
			response.Body.Close()
		}
		if err := sleep(request.Context(), delay()); err != nil {
			return nil, err
		}
		request = request.Clone(request.Context())
		if request.GetBody != nil {
			if request.Body, err = request.GetBody(); err != nil {
				return nil, err
			}
		}
	}
}

func growingDelay() wait.DelayFunc {
	return wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Jitter: 0.2, Steps: 10, Cap: 3 * time.Second}.DelayFunc()
}
