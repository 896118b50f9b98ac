apiVersion: kubeadm.k8s.io/v1beta4
discovery:
  bootstrapToken:
    apiServerEndpoint: '[2001:db8::12]:8443'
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
    value: 2001:db8::11
  name: "007"
  taints:
  - effect: NoSchedule
    key: gpu
    value: "yes"
