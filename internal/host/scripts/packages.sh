#!/bin/bash
# Prints kubeadm's version, if the machine has all that a worker needs, and
# nothing that a join would destroy.
set -euo pipefail
for path in /var/lib/etcd/{member,.liveboot-set-aside} /etc/kubernetes/{pki/{,etcd/}ca.key,manifests/{etcd,kube-apiserver}.yaml}; do
	if [[ -e $path ]]; then
		echo "the host has $path, so it is part of a control plane, and was not touched. Check the address" >&2
		exit 1
	fi
done
missing=()
for program in kubeadm kubelet containerd ctr ip gzip systemd-run; do
	command -v "$program" >/dev/null || missing+=("$program")
done
if ((${#missing[@]})); then
	echo "the host lacks ${missing[*]}; give it the user data of liveboot_user_data, or install them yourself" >&2
	exit 1
fi
kubeadm version --output short
