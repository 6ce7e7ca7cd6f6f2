package sandbox

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"strings"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/keyutil"
)

const (
	kubeconfigFile = "kubeconfig"
	certFile       = "tls.crt"
	keyFile        = "tls.key"
	signingKeyFile = "service-accounts.key"
	tokensFile     = "tokens.csv"
)

// ensureCredentials creates the control plane's keys once. The token is written last, so it shows that the set is complete.
func (p *plane) ensureCredentials() error {
	if _, err := os.Stat(p.path(tokensFile)); err == nil {
		return nil
	}
	cert, key, err := selfSigned()
	if err != nil {
		return err
	}
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	if err := errors.Join(p.write(certFile, cert), p.write(keyFile, key), p.write(signingKeyFile, signingKey)); err != nil {
		return err
	}
	return p.write(tokensFile, []byte(rand.Text()+",admin,admin,system:masters\n"))
}

// selfSigned creates the one certificate that both servers present, and that etcd accepts from its client.
func selfSigned() (cert, key []byte, err error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "alchemy-sandbox"},
		NotBefore: time.Now().AddDate(0, 0, -1), NotAfter: time.Now().AddDate(20, 0, 0),
		IsCA: true, BasicConstraintsValid: true,
		KeyUsage:    x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		IPAddresses: []net.IP{net.ParseIP(loopback)}, DNSNames: []string{"localhost"},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	if err != nil {
		return nil, nil, err
	}
	key, err = keyutil.MarshalPrivateKeyToPEM(private)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), key, err
}

func (p *plane) writeKubeconfig() error {
	cert, err := os.ReadFile(p.path(certFile))
	if err != nil {
		return err
	}
	tokens, err := os.ReadFile(p.path(tokensFile))
	if err != nil {
		return err
	}
	token, _, _ := strings.Cut(string(tokens), ",")
	const name = "alchemy-sandbox"
	data, err := clientcmd.Write(clientcmdapi.Config{
		CurrentContext: name,
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: loopbackURL(p.record.APIPort), CertificateAuthorityData: cert}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
	})
	if err != nil {
		return err
	}
	return p.write(kubeconfigFile, data)
}

func loadConfig(kubeconfig string) (*rest.Config, error) {
	data, err := os.ReadFile(kubeconfig)
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.RESTConfigFromKubeConfig(data)
	if err != nil {
		return nil, err
	}
	config.QPS = -1
	return config, nil
}
