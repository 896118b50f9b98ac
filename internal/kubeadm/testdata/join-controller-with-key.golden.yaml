apiVersion: kubeadm.k8s.io/v1beta4
controlPlane:
  certificateKey: bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb
  localAPIEndpoint:
    advertiseAddress: 192.0.2.11
    bindPort: 8443
discovery:
  bootstrapToken:
    apiServerEndpoint: 192.0.2.12:8443
    caCertHashes:
    - sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
    token: abcdef.0123456789abcdef
kind: JoinConfiguration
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
