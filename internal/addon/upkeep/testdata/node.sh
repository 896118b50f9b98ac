#!/bin/bash
# Runs commands in a throwaway root under DIR, with this machine's programs. The
# declared files are in DIR/files: node.sh DIR AGENT COMMANDS [KUBEADM]
set -euo pipefail
root=$1/root
mkdir "$root" "$1/layers"
mount -t tmpfs tmpfs "$root"
mount -t tmpfs tmpfs "$1/layers"
mkdir -p "$root"/{usr,etc,dev,proc,tmp,run/liveboot,persist,var/liveboot/bin,var/lib/{etcd,kubelet/pki},stubs,real} "$1"/layers/{usr,etc}.{upper,work}
for name in usr etc; do
	mount -t overlay overlay -o "lowerdir=/$name,upperdir=$1/layers/$name.upper,workdir=$1/layers/$name.work" "$root/$name"
done
for name in bin sbin lib lib64; do ln -s "usr/$name" "$root/$name"; done
mount --rbind /dev "$root/dev"
mount -t proc proc "$root/proc"
mount -t tmpfs -o size=2G tmpfs "$root/persist"
rm -rf "$root"/etc/{kubernetes,liveboot}
cp -r "$1"/files/. "$root"
lend() { touch "$2" && mount --bind -o ro "$1" "$2"; }
lend "$2" "$root/var/liveboot/bin/agent"
if [[ ${4:-} ]]; then lend "$4" "$root/real/kubeadm"; fi
exec env --ignore-environment PATH=/stubs:/real:/var/liveboot/bin:/usr/sbin:/usr/bin \
	chroot "$root" bash -c "$(<testdata/helpers.sh)"$'\n'"$3"
