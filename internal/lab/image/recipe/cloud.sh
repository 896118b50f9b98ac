#!/usr/bin/env bash
# Makes what a hosting provider and the Kubernetes project would offer: a Debian
# tree with cloud-init, and a repository of packages. cloud.sh OUT BASE FILES VERSION
set -euo pipefail
out=$1 base=$2/tree files=$3 version=$4
tree=$out/tree repository=$out/packages/v${version%.*}/deb

# The rack cannot reach Debian, so the tree has those of its packages that user data asks for.
mmdebstrap --quiet --variant=apt \
	--include='systemd systemd-resolved dbus sudo openssh-server cloud-init ca-certificates curl jq containerd runc iproute2 iptables conntrack' \
	--dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/man/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
	trixie "$tree"
rm -rf "$tree"/etc/{apt/sources.list,apt/sources.list.d/*,ssh/ssh_host_*,hostname}
: >"$tree/etc/machine-id"
cp -R "$files/host/." "$tree"
install -D -m 0755 "$files/../rootfs/usr/lib/lab/bin/run-containerd" "$tree/usr/lib/lab/bin/run-containerd"
ln -sf ../run/systemd/resolve/resolv.conf "$tree/etc/resolv.conf"
chroot "$tree" systemctl --quiet enable systemd-networkd
chroot "$tree" systemctl --quiet mask console-getty.service

mkdir -p "$repository"
for name in kubeadm kubelet kubectl; do
	root=$out/work/$name
	install -D -m 0755 "$(command -v "$name")" "$root/usr/bin/$name"
	mkdir "$root/DEBIAN"
	sed "s/@NAME@/$name/; s/@VERSION@/$version-1.1/" "$files/control" >"$root/DEBIAN/control"
	if [[ $name == kubelet ]]; then
		install -D -t "$root/opt/cni/bin" "$base"/usr/lib/cni/{bridge,host-local,loopback,portmap}
		mkdir -p "$root/usr/lib/systemd/system"
		grep -v ^ExecStartPre "$files/../kubernetes/extension/usr/lib/systemd/system/kubelet.service" >"$root/usr/lib/systemd/system/kubelet.service"
		install -m 0755 "$files/postinst" "$root/DEBIAN"
	fi
	dpkg-deb --root-owner-group -Znone --build "$root" "$repository/$name.deb" >/dev/null
	{
		cat "$root/DEBIAN/control"
		printf 'Filename: %s\nSize: %s\nSHA256: %.64s\n\n' "$name.deb" "$(stat -c %s "$repository/$name.deb")" "$(sha256sum <"$repository/$name.deb")"
	} >>"$repository/Packages"
done
printf 'Date: %s\nSHA256:\n %.64s %s Packages\n' "$(date -Ru)" "$(sha256sum <"$repository/Packages")" "$(stat -c %s "$repository/Packages")" >"$repository/Release"
rm -rf "$out/work"
