package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"

	"github.com/alchemy/alchemy/internal/k8s/kube"
)

const floorParallel = 32

// patchKind is how a floor applies, and the status that it expects.
type patchKind struct {
	query  string
	status int
}

var (
	creating = patchKind{"fieldManager=floor", http.StatusCreated}
	// trying is under Alchemy's name, so that the server does the same work as for a plan.
	trying = patchKind{"fieldManager=" + kube.FieldManager + "&dryRun=All", http.StatusOK}
)

// floor is the least that any tool could do: connect, and send one ready-made PATCH for each object.
func floor(ctx context.Context, config *rest.Config, kind patchKind, objects []unstructured.Unstructured) (sample, error) {
	// A dialer of its own keeps client-go from handing back an earlier round's connection.
	config.Dial = (&net.Dialer{}).DialContext
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return sample{}, err
	}
	defer utilnet.CloseIdleConnectionsFor(client.Transport)
	var requests []*http.Request
	for _, o := range objects {
		request, err := applyRequest(ctx, config.Host, kind.query, o)
		if err != nil {
			return sample{}, err
		}
		requests = append(requests, request)
	}

	start := time.Now()
	var group errgroup.Group
	group.SetLimit(floorParallel)
	for _, request := range requests {
		group.Go(func() error { return send(client, request, kind.status) })
	}
	err = group.Wait()
	return sample{time: time.Since(start)}, err
}

func applyRequest(ctx context.Context, host, query string, o unstructured.Unstructured) (*http.Request, error) {
	body, err := o.MarshalJSON()
	if err != nil {
		return nil, err
	}
	resource, root := resources[o.GetKind()], "apis"
	if resource.Group == "" {
		root = "api"
	}
	url := fmt.Sprintf("%s/%s/%s/namespaces/%s/%s/%s?%s&force=true&fieldValidation=Ignore", host, root, o.GetAPIVersion(), namespace, resource.Resource, o.GetName(), query)
	request, err := http.NewRequestWithContext(ctx, http.MethodPatch, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", string(types.ApplyPatchType))
	return request, nil
}

func send(client *http.Client, request *http.Request, status int) error {
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != status {
		err = fmt.Errorf("%s: %s: %s", request.URL.Path, response.Status, body)
	}
	return err
}
