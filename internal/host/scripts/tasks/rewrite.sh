# Writing kubeadm's files again.

# kubeadm would take a worker's CA, which has no key, for an external one that is
# incomplete. This phase reads no certificate, so it is shown none.
task_rewrite_kubelet() {
	local before
	before=$(manager_policies)
	# shellcheck disable=SC2016 # The inner shell expands them.
	unshare --mount sh -ec 'mount -t tmpfs tmpfs "$1" && kubeadm init phase kubelet-start --config "$2"' sh "$etc/pki" "$config"
	# The kubelet refuses to start on the state of another policy.
	if [[ $(manager_policies) != "$before" ]]; then
		rm -f /var/lib/kubelet/{cpu,memory}_manager_state
		systemctl restart kubelet.service
	fi
	await_kubelet 40
}

manager_policies() { grep -s 'ManagerPolicy:' /var/lib/kubelet/config.yaml || true; }

# await_kubelet SECONDS outlasts the first seconds, in which it finds fault with its settings.
await_kubelet() {
	local pid deadline=$((SECONDS + $1))
	while ((SECONDS < deadline)); do
		pid=$(systemctl show --property MainPID --value kubelet.service)
		sleep 4
		if [[ $pid != 0 && -e /proc/$pid ]]; then return; fi
	done
	journalctl --unit kubelet.service --lines 4 --no-pager --output cat
	echo "the kubelet does not stay up; see journalctl -u kubelet, and its settings"
	return 1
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
# once it has data, and without data it could then only fail, or start a second cluster.
task_rewrite_etcd() {
	if ! etcd_has_data; then
		echo "etcd has no data in $etcd_dir, so its manifest is left as it is"
		return 1
	fi
	rewrite etcd etcd local
	# A kubelet that is down is mended next, and what is wrong with etcd is reported later.
	local deadline=$((SECONDS + 120))
	while ((SECONDS < deadline)) && systemctl --quiet is-active kubelet.service && ! pgrep --full '^etcd ' >/dev/null; do sleep 0.5; done
}

# Forbids etcd to start a new cluster, if its manifest does not yet. That restarts it.
task_guard_etcd() {
	local manifest=$etc/manifests/etcd.yaml
	if [[ ! -e $manifest ]] || grep -qx -- ' *- --initial-cluster-state=existing' "$manifest"; then return; fi
	if ! grep -q 'name: initial-cluster-state$' "$config"; then
		echo "kubeadm's configuration lacks initial-cluster-state, so etcd's manifest is left as it is"
		return 1
	fi
	rewrite etcd etcd local
}

# await_health NAME URL
await_health() {
	local deadline=$((SECONDS + 240))
	until curl --silent --fail --insecure --globoff --noproxy '*' --max-time 5 --output /dev/null "$2"; do
		if ((SECONDS > deadline)); then
			echo "$1 is not healthy at $2; see its log, and the settings that were changed"
			return 1
		fi
		sleep 0.5
	done
}

# await_component NAME PORT asks where the kubelet's own probe does.
await_component() {
	local manifest=$etc/manifests/$1.yaml host port
	host=$(sed -n 's/^ *host: //p' "$manifest" | tr -d "\"'" | tail -n 1)
	port=$(sed -n 's/.*--secure-port=//p' "$manifest")
	[[ $host != *:* ]] || host=[$host]
	await_health "$1" "https://${host:-127.0.0.1}:${port:-$2}/healthz"
}

# Updates the copies that joining nodes and kube-proxy read, once the settings are seen to work.
task_upload() {
	local image
	await_component kube-controller-manager 10257
	await_component kube-scheduler 10259
	phase upload-config all
	image=$(kubectl --kubeconfig "$etc/admin.conf" --namespace kube-system get daemonset kube-proxy \
		--ignore-not-found --output 'jsonpath={.spec.template.spec.containers[0].image}')
	# Amid an upgrade, kube-proxy must stay behind until the last controller is done.
	if [[ $image == *:"$(kubeadm version --output short)" ]]; then phase addon kube-proxy; fi
}
