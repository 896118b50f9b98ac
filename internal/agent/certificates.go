//go:build linux

package agent

import (
	"encoding/base64"
	"os"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
)

func certificates() (c nodeapi.Certificates) {
	c.Kubelet.Add(certificatesIn("/var/lib/kubelet/pki/kubelet-client-current.pem"))
	for _, name := range []string{
		"admin.conf", "controller-manager.conf", "scheduler.conf",
		"pki/apiserver.crt", "pki/apiserver-etcd-client.crt", "pki/apiserver-kubelet-client.crt", "pki/front-proxy-client.crt",
		"pki/etcd/server.crt", "pki/etcd/peer.crt", "pki/etcd/healthcheck-client.crt",
	} {
		c.ControlPlane.Add(certificatesIn("/etc/kubernetes/" + name))
	}
	return c
}

// certificatesIn returns the PEM of a file or of a kubeconfig. One that is missing or damaged has none.
func certificatesIn(path string) []byte {
	text, _ := os.ReadFile(path)
	if _, rest, found := strings.Cut(string(text), "client-certificate-data: "); found {
		encoded, _, _ := strings.Cut(rest, "\n")
		text, _ = base64.StdEncoding.DecodeString(encoded)
	}
	return text
}
