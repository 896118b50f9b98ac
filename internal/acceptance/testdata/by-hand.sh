#!/usr/bin/env bash
# Prepares a machine for kubeadm as an operator might: by-hand.sh DISK KUBERNETES_VERSION
set -euo pipefail

systemctl stop containerd
mkfs.ext4 -q -L by-hand -E lazy_itable_init=1,lazy_journal_init=1 "$1" 8G
mkdir -p /var/lib/containerd /run/extensions /etc/containerd /etc/systemd/system/containerd.service.d
mount -o noinit_itable "$1" /var/lib/containerd

cat >/etc/containerd/config.toml <<TOML
version = 2
[plugins."io.containerd.grpc.v1.cri"]
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = { SystemdCgroup = true }
[plugins."io.containerd.grpc.v1.cri".registry.mirrors."registry.k8s.io"]
endpoint = ["http://10.77.0.2"]
TOML
printf '[Service]\nEnvironment=CONTAINERD_CONFIG=/etc/containerd/config.toml\n' >/etc/systemd/system/containerd.service.d/config.conf

curl --silent --fail --output /run/extensions/kubernetes.raw "http://10.77.0.2/extensions/kubernetes-v$2-x86-64.raw"
systemd-sysext refresh
systemctl daemon-reload
systemctl restart containerd
