#!/bin/bash
# kubeadm's tasks, each of which can be cut short and run again: kubeadm.sh TASK CONFIG
set -euo pipefail
shopt -s nullglob
config=$2
etc=/etc/kubernetes
# Exists once init or join has run to its end.
done_flag=$etc/.liveboot-bootstrapped

phase() { kubeadm init phase "$@" --config "$config"; }

finish() {
	sync --file-system "$etc"
	touch "$done_flag"
	sync --file-system "$etc"
}

task_report() {
	if [[ -e $done_flag ]]; then echo bootstrapped; fi
}

# A second attempt goes on with the keys and data of the first, whose traces
# the preflight checks would object to.
task_init() {
	local resume=() port
	if [[ -e $etc/pki/ca.crt ]]; then
		# kubeadm refuses "all" beside the checks that the configuration names.
		port=$(sed -n 's/^ *bindPort: //p' "$config")
		resume=(--ignore-preflight-errors={DirAvailable--var-lib-etcd,Port-{"$port",2379,2380,10250,10257,10259}})
		resume+=(--ignore-preflight-errors=FileAvailable--etc-kubernetes-manifests-{etcd,kube-{apiserver,controller-manager,scheduler}}.yaml)
	fi
	kubeadm init --config "$config" --skip-token-print "${resume[@]}"
	finish
}

task_join() {
	kubeadm join --config "$config"
	finish
}

# Makes the node a stranger to the cluster again. Unlike kubeadm reset, it keeps
# the user's static pods and leaves etcd's membership to the caller.
task_forget() {
	local task
	rm -f "$done_flag"
	[[ -e $etc/pki || -e /var/lib/kubelet/config.yaml ]] || return 0
	# systemd starts the kubelet again at once, and without this file it exits.
	rm -f /var/lib/kubelet/config.yaml
	systemctl stop kubelet.service || true
	# "tasks delete --force" can wait for ever, on a task that it failed to kill.
	for task in $(timeout 30 ctr --namespace k8s.io tasks list --quiet); do
		timeout 30 ctr --namespace k8s.io tasks kill --signal KILL "$task" || true
	done
	rm -rf "$etc"/{admin,super-admin,kubelet,bootstrap-kubelet,controller-manager,scheduler}.conf \
		"$etc"/manifests/{etcd,kube-apiserver,kube-controller-manager,kube-scheduler}.yaml \
		/var/lib/kubelet/pki /var/lib/etcd/member "$etc/pki"
}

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
	phase upload-config all
	if kubectl --kubeconfig "$etc/admin.conf" --namespace kube-system get daemonset kube-proxy &>/dev/null; then
		phase addon kube-proxy
	fi
}

"task_${1//-/_}"
