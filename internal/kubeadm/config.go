// Package kubeadm renders kubeadm's configuration, API v1beta4, from what the
// user declares. It does no I/O.
package kubeadm

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

const (
	criSocket = "unix:///run/containerd/containerd.sock"
	// The user's static pods are in place before kubeadm runs, since one of
	// them may be what serves the endpoint.
	manifestsCheck = "DirAvailable--etc-kubernetes-manifests"
)

// Node is a member of a cluster, with the IP address that its address stands for.
type Node struct {
	Cluster spec.Cluster
	Member  spec.Member
	IP      netip.Addr
	// EtcdHasData forbids etcd to start a new cluster, which it otherwise does
	// whenever it finds no data. Whoever runs init must then give it some first.
	// No digest depends on it.
	EtcdHasData bool
}

// Discovery is how a joining node finds the cluster, and how each comes to
// trust the other.
type Discovery struct {
	// APIServer is a host:port.
	APIServer string
	Token     string
	// CAHash is the SHA-256 of the CA's public key, with or without "sha256:".
	CAHash string
	// CertificateKey lets a controller fetch the CAs, unless it has been given them.
	CertificateKey string
}

// InitConfig returns the configuration for kubeadm init, and for its single
// phases on any node. It holds no secret.
func InitConfig(n Node) ([]byte, error) {
	if err := n.check(); err != nil {
		return nil, err
	}
	c := n.Cluster
	initial := initConfiguration{
		typeMeta: metaOf(spec.InitConfiguration),
		// The phase that publishes cluster-info and lets nodes join also
		// insists on making a token. This one is dead before it is of use.
		BootstrapTokens:  []bootstrapToken{{Description: "Unused: each join gets a token of its own.", TTL: "1s"}},
		LocalAPIEndpoint: n.apiEndpoint(),
		NodeRegistration: n.registration(),
	}
	if !c.KubeProxy {
		initial.SkipPhases = []string{"addon/kube-proxy"}
	}
	cluster := clusterConfiguration{
		typeMeta:             metaOf(spec.ClusterConfiguration),
		ClusterName:          c.Name,
		KubernetesVersion:    "v" + c.KubernetesVersion,
		ControlPlaneEndpoint: c.Endpoint.String(),
		Networking:           networking{PodSubnet: c.PodCIDR.String(), ServiceSubnet: c.ServiceCIDR.String()},
		// Joins go to a controller's own address, and those that join later
		// make their certificates from this list.
		APIServer: apiServer{CertSANs: c.ControllerAddresses},
		Proxy:     proxy{Disabled: !c.KubeProxy},
	}
	if n.EtcdHasData {
		cluster.Etcd.Local.ExtraArgs = []argument{{Name: "initial-cluster-state", Value: "existing"}}
	}
	return render(slices.Concat(n.initPatches(), n.controlPlanePatches()),
		initial,
		cluster,
		kubeletConfiguration{typeMeta: metaOf(spec.KubeletConfiguration), CgroupDriver: "systemd"},
		kubeProxyConfiguration{typeMeta: metaOf(spec.KubeProxyConfiguration), ClusterCIDR: c.PodCIDR.String()},
	)
}

// JoinConfig returns the configuration for kubeadm join. It holds the token. A
// worker with no name or IP address finds its own.
func JoinConfig(n Node, d Discovery) ([]byte, error) {
	if err := n.check(); err != nil && n.Member.Role == spec.Controller {
		return nil, err
	}
	if d.APIServer == "" || d.Token == "" || d.CAHash == "" {
		return nil, errors.New("a join needs an API server, a token and the CA's hash")
	}
	join := joinConfiguration{
		typeMeta: metaOf(spec.JoinConfiguration),
		Discovery: discovery{BootstrapToken: tokenDiscovery{
			APIServerEndpoint: d.APIServer,
			Token:             d.Token,
			CACertHashes:      []string{"sha256:" + strings.TrimPrefix(d.CAHash, "sha256:")},
		}},
		NodeRegistration: n.registration(),
	}
	if n.Member.Role == spec.Controller {
		join.ControlPlane = controlPlane{LocalAPIEndpoint: n.apiEndpoint(), CertificateKey: d.CertificateKey}
	}
	return render(n.joinPatches(), join)
}

func (n Node) check() error {
	if !n.IP.IsValid() {
		return fmt.Errorf("the IP address of node %s is not known", n.Member.Name)
	}
	return nil
}

func (n Node) ip() string { return n.IP.Unmap().String() }

func (n Node) apiEndpoint() apiEndpoint {
	return apiEndpoint{AdvertiseAddress: n.ip(), BindPort: n.Cluster.Endpoint.Port}
}

func (n Node) registration() nodeRegistration {
	r := nodeRegistration{
		Name:      n.Member.Name,
		CRISocket: criSocket,
		// Given null, kubeadm would taint a controller by itself.
		Taints:            append([]spec.Taint{}, slices.Concat(n.Member.Taints, n.Member.StartupTaints)...),
		registrationLists: registrationLists{IgnorePreflightErrors: []string{manifestsCheck}},
	}
	if n.IP.IsValid() {
		// Left alone, the kubelet takes the link with the default route.
		r.KubeletExtraArgs = []argument{{Name: "node-ip", Value: n.ip()}}
	}
	return r
}
