package rollouttest

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Kubelet serves logs on loopback, where the real API server fetches them.
type Kubelet struct {
	stage  Stage
	server *httptest.Server

	mu   sync.Mutex
	logs map[logKey][]string
}

type logKey struct {
	pod      string
	previous bool
}

// StartKubelet registers a Node with the namespace's name. Close it when done.
func (s Stage) StartKubelet(ctx context.Context) (*Kubelet, error) {
	k := &Kubelet{stage: s, logs: map[logKey][]string{}}
	routes := http.NewServeMux()
	routes.HandleFunc("/containerLogs/{namespace}/{pod}/{container}", k.serve)
	k.server = httptest.NewTLSServer(routes)
	address := k.server.Listener.Addr().(*net.TCPAddr)
	_, err := s.Client.CoreV1().Nodes().Create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: s.Namespace},
		Status: corev1.NodeStatus{
			Addresses:       []corev1.NodeAddress{{Type: corev1.NodeHostName, Address: address.IP.String()}},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(address.Port)}},
		},
	}, metav1.CreateOptions{})
	if err != nil {
		k.Close()
		return nil, err
	}
	return k, nil
}

// Close stops the server.
func (k *Kubelet) Close() {
	k.Hangup()
	k.server.Close()
}

// Hangup breaks the streams that are open.
func (k *Kubelet) Hangup() { k.server.CloseClientConnections() }

// Log adds a line to the log of a pod's current run, or its previous one, and binds the pod to this node.
func (k *Kubelet) Log(ctx context.Context, pod string, previous bool, text string) error {
	k.mu.Lock()
	key := logKey{pod, previous}
	k.logs[key] = append(k.logs[key], time.Now().UTC().Format(time.RFC3339Nano)+" "+text+"\n")
	k.mu.Unlock()
	err := k.stage.Client.CoreV1().Pods(k.stage.Namespace).Bind(ctx, &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Name: pod}, Target: corev1.ObjectReference{Kind: "Node", Name: k.stage.Namespace},
	}, metav1.CreateOptions{})
	if apierrors.IsConflict(err) {
		return nil
	}
	return err
}

func (k *Kubelet) serve(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	read := func() []string {
		k.mu.Lock()
		defer k.mu.Unlock()
		return k.logs[logKey{r.PathValue("pod"), query.Get("previous") == "true"}]
	}
	sent := 0
	if tail, err := strconv.Atoi(query.Get("tailLines")); err == nil {
		sent = max(0, len(read())-tail)
	}
	for {
		for _, line := range read()[sent:] {
			if query.Get("timestamps") != "true" {
				_, line, _ = strings.Cut(line, " ")
			}
			fmt.Fprint(w, line)
			sent++
		}
		if query.Get("follow") != "true" {
			return
		}
		w.(http.Flusher).Flush()
		select {
		case <-time.After(20 * time.Millisecond):
		case <-r.Context().Done():
			return
		}
	}
}
