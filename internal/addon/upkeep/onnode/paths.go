package onnode

// ConfigPath has the configuration that a controller gives kubeadm.
const ConfigPath = "/etc/liveboot/kubeadm.yaml"
