# Enough for kubeadm to issue certificates. Nothing connects to these addresses.
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint:
  advertiseAddress: 192.0.2.1
nodeRegistration:
  name: controller
  criSocket: unix://DIR/none.sock
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v1.36.8
controlPlaneEndpoint: k8s.invalid:6443
certificatesDir: DIR
encryptionAlgorithm: ECDSA-P256
