package ekstest

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// LagPods makes a new association go unseen by so many pods, which then get no credentials.
func (a *AWS) LagPods(pods int) { a.locked(func() { a.podLag = pods }) }

// admitPod does to a request that creates a pod what EKS's webhook does: it points the containers at their credentials.
func (c *Cluster) admitPod(r *http.Request) {
	inNamespace, _ := strings.CutPrefix(r.URL.Path, "/api/v1/namespaces/")
	namespace, isPods := strings.CutSuffix(inNamespace, "/pods")
	if r.Method != http.MethodPost || !isPods {
		return
	}
	body, _ := io.ReadAll(r.Body) // the server refuses a broken body
	var pod corev1.Pod
	if json.Unmarshal(body, &pod) == nil && c.isAssociated(namespace, pod.Spec.ServiceAccountName) {
		for i := range pod.Spec.Containers {
			container := &pod.Spec.Containers[i]
			container.Env = append(container.Env, corev1.EnvVar{Name: "AWS_CONTAINER_CREDENTIALS_FULL_URI", Value: "http://agent.invalid/v1/credentials"})
		}
		body, _ = json.Marshal(pod)
	}
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
}

func (c *Cluster) isAssociated(namespace, serviceAccount string) (associated bool) {
	c.aws.locked(func() {
		for _, s := range c.associations {
			if s.Namespace == namespace && s.ServiceAccount == serviceAccount {
				associated = !lagging(&s.unseenByPods)
			}
		}
	})
	return associated
}

// CatchUp lets every pod see the associations that there are.
func (a *AWS) CatchUp() {
	a.locked(func() {
		for _, c := range a.caller.clusters {
			for _, s := range c.associations {
				s.unseenByPods = 0
			}
		}
	})
}
