apiVersion: kubeadm.k8s.io/v1beta4
bootstrapTokens:
- description: 'Unused: each join gets a token of its own.'
  ttl: 1s
kind: InitConfiguration
localAPIEndpoint:
  advertiseAddress: 192.0.2.11
  bindPort: 8443
nodeRegistration:
  criSocket: unix:///run/containerd/containerd.sock
  ignorePreflightErrors:
  - DirAvailable--etc-kubernetes-manifests
  imagePullSerial: false
  kubeletExtraArgs:
  - name: node-ip
    value: 192.0.2.11
  name: c1
  taints: []
skipPhases:
- addon/kube-proxy
---
apiServer:
  certSANs:
  - 192.0.2.12
  - c1.example.com
  extraArgs:
  - name: shutdown-watch-termination-grace-period
    value: 10s
  - name: encryption-provider-config
    value: /etc/kubernetes/pki/apiserver-encryption.yaml
  - name: encryption-provider-config-automatic-reload
    value: "true"
  - name: audit-policy-file
    value: /etc/kubernetes/liveboot/audit-policy.yaml
  - name: audit-log-path
    value: /persist/audit/audit.log
  - name: audit-log-maxsize
    value: "50"
  - name: audit-log-maxbackup
    value: "3"
  extraVolumes:
  - hostPath: /etc/kubernetes/liveboot
    mountPath: /etc/kubernetes/liveboot
    name: liveboot-audit-policy
    pathType: DirectoryOrCreate
    readOnly: true
  - hostPath: /persist/audit
    mountPath: /persist/audit
    name: liveboot-audit-log
    pathType: DirectoryOrCreate
apiVersion: kubeadm.k8s.io/v1beta4
clusterName: lab
controlPlaneEndpoint: k8s.example.com:8443
kind: ClusterConfiguration
kubernetesVersion: v1.34.3
networking:
  podSubnet: 10.244.0.0/16
  serviceSubnet: 10.96.0.0/12
proxy:
  disabled: true
---
apiVersion: kubelet.config.k8s.io/v1beta1
cgroupDriver: systemd
kind: KubeletConfiguration
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
clusterCIDR: 10.244.0.0/16
kind: KubeProxyConfiguration
