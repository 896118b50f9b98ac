#!/usr/bin/env bash
# Shapes the Debian tree after Flatcar, and packs it under the file names of a
# Flatcar release: os.sh OUT BASE ROOTFS VERSION IGNITION
set -euo pipefail
out=$1 base=$2 rootfs=$3 version=$4 ignition=$5
tree=$out/tree
units=$tree/usr/lib/systemd/system

cp -a "$base/tree" "$tree"
chroot "$tree" groupadd --gid 500 core
chroot "$tree" useradd --key UID_MIN=500 --uid 500 --gid 500 --groups systemd-journal --shell /bin/bash --password '*' core

# What Flatcar lacks, a node's scripts must do without.
rm -rf "$tree"/usr/bin/{perl*,apt*,dpkg*,etcd} "$tree"/usr/lib/{apt,cni} "$tree"/usr/lib/*/perl-base
rm -rf "$units"/{console-getty.service,ssh.service,ssh.socket,etcd.service,apt-*,dpkg-*,systemd-firstboot.service} \
	"$tree"/usr/lib/systemd/{system-preset/*,network/[78]*,system-generators/systemd-{ssh,gpt-auto}-generator} \
	"$tree"/etc/{systemd/system/*,ssh/ssh_host_*,machine-id,hostname,containerd,cni}
# The rest would only slow the boot.
rm -rf "$tree"/usr/bin/{etcdutl,containerd-shim,containerd-shim-runc-v1} "$tree"/usr/lib/*/{gconv,libapt-*} "$tree"/usr/lib/udev/hwdb.*

cp -R "$rootfs/." "$tree"
chmod 0755 "$tree"/usr/lib/lab/bin/* "$tree"/usr/lib/lab/container/*
chmod 0440 "$tree/etc/sudoers.d/core"
install -m 0755 "$ignition" "$tree/usr/lib/lab/bin/ignition"
sed -i "s/@VERSION@/$version/" "$tree/usr/lib/os-release"
ln -sf ../run/systemd/resolve/resolv.conf "$tree/etc/resolv.conf"
# Debian's containerd looks for network plugins elsewhere than everyone else's.
ln -s /opt/cni/bin "$tree/usr/lib/cni"
mkdir -p "$tree"/usr/{lib/modules,libexec/kubernetes/kubelet-plugins/volume}
ln -s /var/kubernetes/kubelet-plugins/volume/exec "$tree/usr/libexec/kubernetes/kubelet-plugins/volume/exec"
mv "$tree/etc" "$tree/usr/share/flatcar/etc"
touch "$tree/usr/.noupdate"

mkdir -p "$out/initrd/etc" "$out/release"
mksquashfs "$tree/usr" "$out/initrd/usr.squashfs" -comp lz4 -quiet -no-progress
(cd "$out/initrd" && find . | cpio --quiet -o -H newc) >"$out/release/flatcar_production_pxe_image.cpio"
echo "Container machines run on the kernel of their host." >"$out/release/flatcar_production_pxe.vmlinuz"
rm -rf "$tree" "$out/initrd"
