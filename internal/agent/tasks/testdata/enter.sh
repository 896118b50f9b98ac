#!/bin/bash
# enter.sh ROOT AGENT COMMAND...
#
# Runs in new mount, network and process namespaces. Only ROOT is writable, and
# the node's address is on loopback.
set -euo pipefail
root=$1 agent=$2 here=$(dirname "$(realpath "$0")")
# A task can have mounts of its own only if its root is a mount.
mount --bind "$root" "$root"
cd "$root"
mkdir -p dev proc run tmp test/{bin,real} var/liveboot/bin
for dir in usr bin sbin lib lib64; do
	if [[ -L /$dir ]]; then
		cp -an "/$dir" . || true
	elif [[ -d /$dir ]]; then
		mkdir -p "$dir"
		mount --bind -o ro "/$dir" "$dir"
	fi
done
lend() { touch "$2" && mount --bind -o ro "$1" "$2"; }
for name in null urandom; do lend "/dev/$name" "dev/$name"; done
for name in etcd etcdutl kubeadm; do lend "$(command -v "$name")" "test/real/$name"; done
lend "$agent" var/liveboot/bin/agent
mount --bind -o ro "$here/bin" test/bin
mount -t proc proc proc
ln -sfT /proc/self/fd dev/fd
ln -sfT fd/0 dev/stdin
ip link set lo up
ip address add 192.0.2.11/32 dev lo
PATH=/test/stubs:/test/bin:/usr/sbin:/usr/bin:/sbin:/bin exec chroot . "${@:3}"
