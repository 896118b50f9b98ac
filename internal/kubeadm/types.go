package kubeadm

import "github.com/liveboot/terraform-provider-liveboot/internal/spec"

// The part of kubeadm's API that liveboot sets. Its Go types live in
// k8s.io/kubernetes, which is not meant to be imported.

type typeMeta struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
}

func metaOf(kind string) typeMeta { return typeMeta{APIVersion: spec.APIVersion(kind), Kind: kind} }

func (m typeMeta) kind() string { return m.Kind }

type initConfiguration struct {
	typeMeta
	BootstrapTokens  []bootstrapToken `json:"bootstrapTokens"`
	LocalAPIEndpoint apiEndpoint      `json:"localAPIEndpoint"`
	NodeRegistration nodeRegistration `json:"nodeRegistration"`
	SkipPhases       []string         `json:"skipPhases,omitempty"`
}

type bootstrapToken struct {
	Description string `json:"description"`
	TTL         string `json:"ttl"`
}

type apiEndpoint struct {
	AdvertiseAddress string `json:"advertiseAddress"`
	BindPort         int    `json:"bindPort"`
}

type nodeRegistration struct {
	Name      string       `json:"name,omitempty"`
	CRISocket string       `json:"criSocket"`
	Taints    []spec.Taint `json:"taints"`
	// ImagePullSerial is true unless it is given.
	ImagePullSerial bool `json:"imagePullSerial"`
	registrationLists
}

type registrationLists struct {
	KubeletExtraArgs      []argument `json:"kubeletExtraArgs,omitempty"`
	IgnorePreflightErrors []string   `json:"ignorePreflightErrors,omitempty"`
}

type argument struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type clusterConfiguration struct {
	typeMeta
	ClusterName          string     `json:"clusterName"`
	KubernetesVersion    string     `json:"kubernetesVersion"`
	ControlPlaneEndpoint string     `json:"controlPlaneEndpoint"`
	Networking           networking `json:"networking"`
	APIServer            apiServer  `json:"apiServer"`
	Etcd                 etcd       `json:"etcd,omitzero"`
	Proxy                proxy      `json:"proxy,omitzero"`
}

type networking struct {
	PodSubnet     string `json:"podSubnet"`
	ServiceSubnet string `json:"serviceSubnet"`
}

type apiServer struct {
	CertSANs []string `json:"certSANs,omitempty"`
}

type etcd struct {
	Local localEtcd `json:"local"`
}

type localEtcd struct {
	ExtraArgs []argument `json:"extraArgs"`
}

type proxy struct {
	Disabled bool `json:"disabled"`
}

type kubeletConfiguration struct {
	typeMeta
	CgroupDriver string `json:"cgroupDriver"`
}

type kubeProxyConfiguration struct {
	typeMeta
	ClusterCIDR string `json:"clusterCIDR"`
}

type joinConfiguration struct {
	typeMeta
	Discovery        discovery        `json:"discovery"`
	NodeRegistration nodeRegistration `json:"nodeRegistration"`
	ControlPlane     controlPlane     `json:"controlPlane,omitzero"`
}

type discovery struct {
	BootstrapToken tokenDiscovery `json:"bootstrapToken"`
}

type tokenDiscovery struct {
	APIServerEndpoint string   `json:"apiServerEndpoint"`
	Token             string   `json:"token"`
	CACertHashes      []string `json:"caCertHashes"`
}

type controlPlane struct {
	LocalAPIEndpoint apiEndpoint `json:"localAPIEndpoint"`
	CertificateKey   string      `json:"certificateKey,omitempty"`
}
