#!/usr/bin/env bash
# Makes the Debian tree that every other image is cut from: base.sh OUT
set -euo pipefail
out=$1

packages=(
	systemd systemd-resolved udev dbus kmod procps sudo busybox ca-certificates
	openssh-server curl jq bzip2 iproute2 iptables conntrack
	containerd runc containernetworking-plugins etcd-server etcd-client
	fdisk gdisk e2fsprogs squashfs-tools
)

mmdebstrap --quiet --variant=apt --include="${packages[*]}" \
	--dpkgopt='path-exclude=/usr/share/doc/*' \
	--dpkgopt='path-exclude=/usr/share/man/*' \
	--dpkgopt='path-exclude=/usr/share/locale/*' \
	trixie "$out/tree"
