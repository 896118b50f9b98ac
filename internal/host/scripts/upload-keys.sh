#!/bin/bash
# Has kubeadm store the CAs for a controller that joins by itself, and prints the
# key that they are encrypted with.
set -euo pipefail
umask 077
dir=/run/liveboot
mkdir -p "$dir"
exec 9>"$dir/kubeadm.lock"
flock 9
# The cluster holds one copy, for two hours. Until then, a new key would spoil
# the data that was given out with the last.
if [[ ! $(find "$dir/certificate-key" -mmin -120 -size +0 2>/dev/null) ]]; then
	kubeadm certs certificate-key >"$dir/certificate-key"
fi
touch "$dir/certificate-key"
version=$(kubeadm version --output short)
kubeadm init phase upload-certs --upload-certs --skip-certificate-key-print --config /dev/stdin >&2 <<CONFIG
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
certificateKey: $(<"$dir/certificate-key")
nodeRegistration: {criSocket: "unix:///run/containerd/containerd.sock"}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: $version
CONFIG
cat "$dir/certificate-key"
