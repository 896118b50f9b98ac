# Writing kubeadm's files again.

# kubeadm would take a worker's CA, which has no key, for an external one that is
# incomplete. This phase reads no certificate, so it is shown none.
task_rewrite_kubelet() {
	# shellcheck disable=SC2016 # The inner shell expands them.
	unshare --mount sh -ec 'mount -t tmpfs tmpfs "$1" && kubeadm init phase kubelet-start --config "$2"' sh "$etc/pki" "$config"
}

# rewrite PROGRAM PHASE... has kubeadm write a static pod's manifest. If that
# changes it, the old process must be gone before anyone judges the new one.
rewrite() {
	local manifest=$etc/manifests/$1.yaml before pids pid
	before=$(cat "$manifest" 2>/dev/null) || true
	pids=$(pgrep --full "^$1 ") || true
	phase "${@:2}"
	[[ $(<"$manifest") != "$before" ]] || return 0
	for pid in $pids; do
		# The kubelet restarts nothing for a change of comments or layout.
		timeout 90 tail --pid "$pid" --sleep-interval 0.2 --follow /dev/null || true
	done
}

task_rewrite_control_plane() {
	local new=$etc/.liveboot-kubeconfigs name
	# kubeadm keeps whatever certificates and kubeconfigs it finds.
	rm -rf "$new" "$etc"/pki/apiserver.{crt,key}
	phase certs apiserver
	for name in admin controller-manager scheduler; do
		phase kubeconfig "$name" --kubeconfig-dir "$new"
		mv "$new/$name.conf" "$etc"
	done
	rmdir "$new"
	for name in apiserver controller-manager scheduler; do
		rewrite "kube-$name" control-plane "$name"
	done
}

# The manifest names this member alone as the initial cluster. etcd ignores that
# once it has data, and without data it would start a second cluster.
task_rewrite_etcd() {
	if [[ ! -d /var/lib/etcd/member ]]; then
		echo "etcd has no data in /var/lib/etcd, so its manifest is left as it is"
		return 1
	fi
	rewrite etcd etcd local
}

# Updates the copies that joining nodes and kube-proxy read.
task_upload() {
	local image
	phase upload-config all
	image=$(kubectl --kubeconfig "$etc/admin.conf" --namespace kube-system get daemonset kube-proxy \
		--ignore-not-found --output 'jsonpath={.spec.template.spec.containers[0].image}')
	# Amid an upgrade, kube-proxy must stay behind until the last controller is done.
	if [[ $image == *:"$(kubeadm version --output short)" ]]; then phase addon kube-proxy; fi
}
