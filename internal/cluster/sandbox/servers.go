package sandbox

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"k8s.io/client-go/rest"
)

const (
	etcdName        = "etcd"
	apiServerName   = "kube-apiserver"
	controllersName = "kube-controller-manager"
)

// startEtcd asks for a client certificate on both ports, since any local user can dial them.
func (p *plane) startEtcd(ctx context.Context) error {
	client, peer := loopbackURL(p.record.EtcdPort), loopbackURL(p.record.PeerPort)
	cert, key := p.path(certFile), p.path(keyFile)
	args := []string{
		"--data-dir=" + p.path("etcd"),
		"--listen-client-urls=" + client, "--advertise-client-urls=" + client,
		"--listen-peer-urls=" + peer, "--initial-advertise-peer-urls=" + peer, "--initial-cluster=default=" + peer,
		"--client-cert-auth", "--trusted-ca-file=" + cert, "--cert-file=" + cert, "--key-file=" + key,
		"--peer-client-cert-auth", "--peer-trusted-ca-file=" + cert, "--peer-cert-file=" + cert, "--peer-key-file=" + key,
		"--enable-grpc-gateway=false", "--logger=zap", "--log-level=error",
		// A lone member still waits for an election before it serves.
		"--heartbeat-interval=50", "--election-timeout=250",
	}
	if p.throwaway {
		args = append(args, "--unsafe-no-fsync")
	}
	config := &rest.Config{Host: client, TLSClientConfig: rest.TLSClientConfig{CAFile: cert, CertFile: cert, KeyFile: key}}
	return p.run(ctx, etcdName, p.programs.Etcd, args, config, "/health")
}

func (p *plane) startAPIServer(ctx context.Context) error {
	cert, key, signingKey := p.path(certFile), p.path(keyFile), p.path(signingKeyFile)
	args := []string{
		"--etcd-servers=" + loopbackURL(p.record.EtcdPort),
		"--etcd-cafile=" + cert, "--etcd-certfile=" + cert, "--etcd-keyfile=" + key,
		"--bind-address=" + loopback, "--advertise-address=" + loopback, "--secure-port=" + strconv.Itoa(p.record.APIPort),
		"--tls-cert-file=" + cert, "--tls-private-key-file=" + key,
		"--token-auth-file=" + p.path(tokensFile), "--anonymous-auth=false", "--authorization-mode=RBAC",
		"--service-account-key-file=" + signingKey, "--service-account-signing-key-file=" + signingKey,
		"--service-account-issuer=https://kubernetes.default.svc",
		// Service addresses are on loopback, so a webhook or an APIService never dials out.
		"--service-cluster-ip-range=127.96.0.0/16", "--endpoint-reconciler-type=none",
		"--allow-privileged=true", "--profiling=false", "--enable-priority-and-fairness=false",
		"--etcd-count-metric-poll-period=0", "--etcd-db-metric-poll-interval=0",
	}
	if !p.record.Controllers {
		// No controller would create the default ServiceAccount, or remove a volume's or a foreground deletion's finalizer.
		args = append(args, "--disable-admission-plugins=ServiceAccount,StorageObjectInUseProtection", "--enable-garbage-collector=false")
	}
	config, err := loadConfig(p.path(kubeconfigFile))
	if err != nil {
		return err
	}
	return p.run(ctx, apiServerName, p.programs.APIServer, args, config,
		"/readyz", "/api/v1/namespaces/kube-system", "/api/v1/namespaces/default")
}

func (p *plane) startControllers(ctx context.Context) error {
	args := []string{
		"--kubeconfig=" + p.path(kubeconfigFile), "--leader-elect=false", "--secure-port=0",
		"--service-account-private-key-file=" + p.path(signingKeyFile), "--root-ca-file=" + p.path(certFile),
		"--kube-api-qps=500", "--kube-api-burst=1000",
		// These poll many times a second for work that cannot exist without a node.
		"--controllers=*,-attachdetach,-nodelifecycle",
		"--flex-volume-plugin-dir=" + p.path("volume-plugins"),
	}
	config, err := loadConfig(p.path(kubeconfigFile))
	if err != nil {
		return err
	}
	return p.run(ctx, controllersName, p.programs.Controllers, args, config, "/api/v1/namespaces/default/serviceaccounts/default")
}

const startTimeout = 5 * time.Minute

// run starts a program, and waits until each of the paths answers 200.
func (p *plane) run(ctx context.Context, name, program string, args []string, config *rest.Config, paths ...string) error {
	config.Timeout = 10 * time.Second
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return err
	}
	defer client.CloseIdleConnections()
	process := p.process(name)
	exited, err := process.start(program, args)
	if err != nil {
		return fmt.Errorf("running %s: %w", program, err)
	}
	timeout := time.After(startTimeout)
	for _, path := range paths {
		for !answers(ctx, client, config.Host+path) {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case err := <-exited:
				return process.failure(fmt.Sprintf("stopped (%v)", err))
			case <-timeout:
				return process.failure(fmt.Sprintf("was not ready after %v", startTimeout))
			case <-time.After(50 * time.Millisecond):
			}
		}
	}
	return nil
}

func answers(ctx context.Context, client *http.Client, url string) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return false
	}
	response, err := client.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}
