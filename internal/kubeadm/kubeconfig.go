package kubeadm

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net"

	clientconfig "k8s.io/client-go/tools/clientcmd/api/v1"
	"sigs.k8s.io/yaml"
)

// kubeletCredential is the link that the kubelet moves on as it renews its
// certificate. The file holds the key too.
const kubeletCredential = "/var/lib/kubelet/pki/kubelet-client-current.pem"

// KubeletKubeconfig returns kubelet.conf for a node that has joined. server
// is a host:port. The result holds no secret.
func KubeletKubeconfig(server string, caPEM []byte) ([]byte, error) {
	return kubeconfig(server, caPEM, clientconfig.AuthInfo{ClientCertificate: kubeletCredential, ClientKey: kubeletCredential})
}

// BootstrapKubeconfig returns the one with which a kubelet asks for a certificate.
func BootstrapKubeconfig(server string, caPEM []byte, token string) ([]byte, error) {
	return kubeconfig(server, caPEM, clientconfig.AuthInfo{Token: token})
}

func kubeconfig(server string, caPEM []byte, login clientconfig.AuthInfo) ([]byte, error) {
	if _, _, err := net.SplitHostPort(server); err != nil {
		return nil, fmt.Errorf("the kubelet's API server: %w", err)
	}
	if !x509.NewCertPool().AppendCertsFromPEM(caPEM) {
		return nil, errors.New("the cluster's CA is not a PEM certificate")
	}
	// The kubelet uses these names when it writes the file itself.
	const cluster, user, context = "default-cluster", "default-auth", "default-context"
	return yaml.Marshal(clientconfig.Config{
		APIVersion: "v1",
		Kind:       "Config",
		Clusters: []clientconfig.NamedCluster{{
			Name:    cluster,
			Cluster: clientconfig.Cluster{Server: "https://" + server, CertificateAuthorityData: caPEM},
		}},
		AuthInfos: []clientconfig.NamedAuthInfo{{
			Name:     user,
			AuthInfo: login,
		}},
		Contexts: []clientconfig.NamedContext{{
			Name:    context,
			Context: clientconfig.Context{Cluster: cluster, AuthInfo: user, Namespace: "default"},
		}},
		CurrentContext: context,
	})
}
