#!/usr/bin/env bash
# Packs the system extensions and the layers of the container images, mostly from
# the programs on PATH: kubernetes.sh OUT BASE FILES KEEPALIVED_VERSION VERSION=DIR...
# Each version's programs are looked for in its directory first.
set -euo pipefail
out=$1 base=$2/tree extras=$2/extras files=$3 keepalived_version=$4
work=$out/work

extension() {
	local root=$work/extension program
	mkdir -p "$root"/usr/{bin,local/bin/cni} "$out/extensions/kubernetes"
	cp -R "$files/extension/." "$root"
	for program in kubelet kubeadm kubectl; do
		cp -L "$(command -v "$program")" "$root/usr/bin"
	done
	cp "$base"/usr/lib/cni/{bridge,host-local,loopback,portmap} "$root/usr/local/bin/cni"
	mksquashfs "$root" "$out/extensions/kubernetes-v$version-x86-64.raw" -comp lz4 -all-root -quiet -no-progress
	(cd "$out/extensions" && sha256sum kubernetes-*.raw >kubernetes/SHA256SUMS)
}

keepalived() {
	local root=$work/keepalived libraries=usr/lib/x86_64-linux-gnu library
	mkdir -p "$root/$libraries" "$root/usr/sbin" "$out/extensions/keepalived"
	cp -R "$files/keepalived/." "$root"
	cp "$extras/usr/sbin/keepalived" "$root/usr/sbin"
	install -D -m 0644 -t "$root/usr/share/keepalived" "$extras/etc/keepalived/keepalived.config-opts"
	for library in $(chroot "$extras" "/$libraries/ld-linux-x86-64.so.2" --list /usr/sbin/keepalived | awk '$2 == "=>" && $1 !~ "/" { print $1 }'); do
		[[ -e $base/$libraries/$library ]] || cp -L "$extras/$libraries/$library" "$root/$libraries"
	done
	mksquashfs "$root" "$out/extensions/keepalived-v$keepalived_version-x86-64.raw" -comp lz4 -all-root -quiet -no-progress
	(cd "$out/extensions" && sha256sum keepalived-*.raw >keepalived/SHA256SUMS)
}

# A small extension in two versions, whose names the bakery spells in two ways.
# The second has a file in /opt, as kata-containers has, which makes /opt read-only.
greeter() {
	local root=$work/greeter version
	mkdir -p "$root/usr/share" "$out/extensions/greeter"
	cp -R "$files/greeter/." "$root"
	for version in v1.0 2.0; do
		echo "${version#v}" >"$root/usr/share/greeter-version"
		[[ $version == v1.0 ]] || install -D -m 0644 "$root/usr/share/greeter-version" "$root/opt/greeter/version"
		mksquashfs "$root" "$out/extensions/greeter-$version-x86-64.raw" -comp lz4 -all-root -quiet -no-progress
	done
	(cd "$out/extensions" && sha256sum greeter-*.raw >greeter/SHA256SUMS)
}

# The layer that all images share: a shell, and what kube-proxy calls.
userland() {
	local root=$work/userland applet
	local programs=(/usr/sbin/xtables-nft-multi /usr/sbin/conntrack)
	mkdir -p "$root"/usr/{bin,sbin,lib,lib64} "$root"/{etc,tmp}
	ln -s usr/bin usr/sbin usr/lib usr/lib64 "$root"
	{
		printf '%s\n' "${programs[@]}" /usr/bin/busybox /usr/lib/x86_64-linux-gnu/xtables /etc/protocols
		chroot "$base" ldd "${programs[@]}" /usr/lib/x86_64-linux-gnu/xtables/libxt_statistic.so |
			awk '/\(0x/ && $(NF - 1) ~ /^\// { print "/usr" $(NF - 1) }'
	} | sed 's|^/||' | sort -u | tar -C "$base" --dereference -cf - -T - | tar -C "$root" -xf -
	for applet in $(chroot "$base" busybox --list); do
		[[ -e $root/usr/bin/$applet ]] || ln -s busybox "$root/usr/bin/$applet"
	done
	for applet in {iptables,ip6tables}{,-save,-restore}; do
		ln -s xtables-nft-multi "$root/usr/sbin/$applet"
	done
	install -m 0755 "$files"/{pause,pod-network,run-coredns} "$root/usr/bin"
	tar -C "$root" -cf "$out/layers/userland.tar" .
}

# layer NAME PROGRAM...
layer() {
	local name=$1
	install -D -m 0755 -t "$work/$name/usr/local/bin" "${@:2}"
	tar -C "$work/$name" -cf "$out/layers/$name.tar" usr
}

# Prints a line, NAME:TAG LAYER, for each image that kubeadm asks for, and no other.
images() {
	local list image name tag
	list=$(kubeadm config images list --kubernetes-version "v$version")
	for image in $list; do
		image=${image#registry.k8s.io/}
		name=${image%:*} tag=${image#*:}
		case $name in
		pause) echo "$image" ;;
		coredns/coredns) echo "$image coredns" ;;
		etcd)
			[[ $(etcd --version) == "etcd Version: ${tag%-*}"$'\n'* ]] || { echo "kubeadm $version asks for $image, and that etcd is not installed" >&2 && exit 1; }
			layer "etcd-$tag" "$(command -v etcd)" "$(command -v etcdutl)"
			echo "$image etcd-$tag"
			;;
		*)
			layer "$name-$tag" "$(command -v "$name")"
			echo "$image $name-$tag"
			;;
		esac
	done
}

mkdir -p "$out/layers"
keepalived
greeter
userland
layer coredns "$(command -v coredns)"
for release in "${@:5}"; do
	(
		version=${release%%=*} PATH=${release#*=}:$PATH
		[[ $(kubeadm version --output short) == "v$version" ]] || { echo "Kubernetes $version is not installed; make testacc does that" >&2 && exit 1; }
		extension
		images >>"$out/layers/images"
	)
done
rm -rf "$work"
