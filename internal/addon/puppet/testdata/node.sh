#!/bin/bash
# Holds a mount namespace in which all that Puppet writes goes under DIR, until
# standard input ends: node.sh DIR AGENT [persist]
set -euo pipefail
root=$1/root
mount -t tmpfs tmpfs "$1"
mkdir -p "$root"/{usr,etc,dev,proc,sys,run,tmp,root,var/lib,var/liveboot/bin,persist} "$1"/{usr,etc}.{upper,work}
for name in usr etc; do
	mount -t overlay overlay -o "lowerdir=/$name,upperdir=$1/$name.upper,workdir=$1/$name.work" "$root/$name"
done
for name in dev proc sys; do mount --rbind "/$name" "$root/$name"; done
for name in bin sbin lib lib64; do ln -s "usr/$name" "$root/$name"; done
touch "$root/var/liveboot/bin/agent"
mount --bind -o ro "$2" "$root/var/liveboot/bin/agent"
# A host with an OS of its own may lack it.
rm -f "$root"/usr/{,local/}bin/jq
if [[ ${3:-} ]]; then mount -t tmpfs tmpfs "$root/persist"; fi
exec chroot "$root" sh -c 'echo ready && exec cat'
