package rollout

import (
	"errors"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// newClients makes client-go's clients, on one connection. kubectl's history and rollback
// take the typed one, and kube.Client has no watch and no stream of logs.
func newClients(config *rest.Config) (kubernetes.Interface, dynamic.Interface, error) {
	connection, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, nil, err
	}
	typed, typedErr := kubernetes.NewForConfigAndClient(config, connection)
	untyped, untypedErr := dynamic.NewForConfigAndClient(config, connection)
	return typed, untyped, errors.Join(typedErr, untypedErr)
}
