package spec

type ownedField struct{ path, reason string }

const (
	isSecret    = "it is a secret, and patches are stored in state"
	isPersisted = "only the usual directory is on the persistent partition"
	isRuntime   = "it must agree with containerd's configuration"
)

var registrationFields = []ownedField{
	{"nodeRegistration.name", "use the node's name"},
	{"nodeRegistration.taints", "use node_taints"},
	{"nodeRegistration.criSocket", isRuntime},
	{"dryRun", "the node would never join"},
}

// ownedFields lists, for each kind, what a patch may not change.
var ownedFields = map[string][]ownedField{
	InitConfiguration: append([]ownedField{
		{"bootstrapTokens", isSecret},
		{"certificateKey", isSecret},
		{"localAPIEndpoint", "it is the controller's address and the endpoint's port"},
	}, registrationFields...),
	JoinConfiguration: append([]ownedField{
		{"discovery", isSecret},
		{"controlPlane", "it follows from the node's role and address"},
		{"caCertPath", isPersisted},
	}, registrationFields...),
	ClusterConfiguration: {
		{"clusterName", "use the cluster's name"},
		{"controlPlaneEndpoint", "use endpoint"},
		{"kubernetesVersion", "use kubernetes_version"},
		{"networking.podSubnet", "use pod_cidr"},
		{"networking.serviceSubnet", "use service_cidr"},
		{"proxy", "use kube_proxy"},
		{"etcd.external", "etcd runs on the controllers"},
		{"etcd.local.dataDir", isPersisted},
		{"certificatesDir", isPersisted},
	},
	KubeletConfiguration: {
		{"cgroupDriver", isRuntime},
		{"containerRuntimeEndpoint", isRuntime},
		{"staticPodPath", isPersisted},
		{"staticPodURLHeader", isSecret},
	},
	KubeProxyConfiguration: {
		{"clusterCIDR", "use pod_cidr"},
	},
}

// argumentLists are the lists of flags, with those that would get round
// ownedFields.
var argumentLists = []struct {
	path  string
	owned []string
}{
	{"nodeRegistration.kubeletExtraArgs", []string{"node-ip", "hostname-override", "root-dir"}},
	{"apiServer.extraArgs", []string{"advertise-address", "secure-port", "service-cluster-ip-range", "etcd-servers"}},
	{"controllerManager.extraArgs", []string{"cluster-cidr", "service-cluster-ip-range"}},
	{"scheduler.extraArgs", nil},
	{"etcd.local.extraArgs", []string{
		"name", "data-dir", "wal-dir", "force-new-cluster",
		"initial-cluster", "initial-cluster-state", "initial-advertise-peer-urls",
	}},
}
