//go:build linux

package sys

import (
	"os"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
)

// ProxyVariables returns those of the cluster's proxy, as NAME=VALUE. They are not
// for the agent's own environment, from which kubeadm would copy them into pods.
func ProxyVariables() []string {
	text, _ := os.ReadFile(nodeapi.ProxyVariables) // a node without a proxy has no such file
	return strings.Fields(string(text))
}
