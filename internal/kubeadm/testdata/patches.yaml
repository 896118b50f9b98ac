kind: InitConfiguration
skipPhases: [addon/coredns]
nodeRegistration:
  ignorePreflightErrors: [Mem]
  kubeletExtraArgs: [{name: v, value: "2"}]
---
kind: JoinConfiguration
nodeRegistration:
  ignorePreflightErrors: [all]
  kubeletExtraArgs: [{name: v, value: "3"}]
---
kind: ClusterConfiguration
networking: {dnsDomain: lab.local}
apiServer:
  certSANs: [api.example.com]
  extraArgs: [{name: audit-log-maxage, value: "30"}]
etcd:
  local:
    extraArgs: [{name: quota-backend-bytes, value: "8589934592"}]
---
kind: KubeletConfiguration
maxPods: 100
podPidsLimit: 4194304
serializeImagePulls: false
---
kind: KubeletConfiguration
maxPods: 200
serializeImagePulls: null
---
kind: KubeProxyConfiguration
mode: nftables
