#!/bin/bash
# Installs containerd and Kubernetes: install-packages REPOSITORY VERSION [ipv6]
set -euo pipefail
repository=$1 version=$2
export DEBIAN_FRONTEND=noninteractive

apt() { apt-get --yes --quiet -o DPkg::Lock::Timeout=600 -o Acquire::Retries=3 -o Dpkg::Options::=--force-confold "$@"; }

apt update
apt install ca-certificates curl
install -d /etc/apt/keyrings
curl --fail --silent --show-error --location --retry 3 --output /etc/apt/keyrings/kubernetes.asc "$repository/Release.key"
echo "deb [signed-by=/etc/apt/keyrings/kubernetes.asc] $repository/ /" >/etc/apt/sources.list.d/kubernetes.list
apt update
apt install containerd jq {kubeadm,kubelet,kubectl}="$version-*"
apt-mark hold kubeadm kubelet kubectl

printf '%s\n' overlay br_netfilter >/etc/modules-load.d/kubernetes.conf
{
	echo net.ipv4.ip_forward = 1
	if [[ ${3:-} == ipv6 ]]; then
		# A kernel that forwards ignores router advertisements, except on links where
		# this is 2. Links to come are pods', and must not be among them.
		for setting in /proc/sys/net/ipv6/conf/*/accept_ra; do
			if [[ $setting != */@(all|default|lo)/* && $(<"$setting") != 0 ]]; then echo "${setting#/proc/sys/} = 2"; fi
		done
		printf 'net.ipv6.conf.%s.forwarding = 1\n' default all
	fi
} >/etc/sysctl.d/60-kubernetes.conf
systemctl restart systemd-modules-load systemd-sysctl containerd
