# Starting, joining and leaving a cluster.

finish() {
	sync --file-system "$etc"
	touch "$done_flag"
	sync --file-system "$etc"
}

# with_kubelet COMMAND... ends kubeadm if the kubelet does not stay up, which kubeadm
# would wait four minutes for. The watch ends with this task's unit, at the latest.
with_kubelet() {
	local pid
	"$@" &
	pid=$!
	{
		until [[ -e /var/lib/kubelet/config.yaml ]]; do sleep 1; done
		await_kubelet 80 || kill "$pid"
	} 9>&- &
	wait "$pid"
}

task_report() {
	if [[ -e $done_flag ]]; then echo bootstrapped; fi
}

task_pull() { kubeadm config images pull --config "$config"; }

# The checks pull all images at once, and meanwhile the keys are made.
task_prepare_init() {
	# kubeadm would keep an earlier attempt's, whatever names and addresses they have.
	[[ -e $etc/manifests/etcd.yaml ]] || rm -f "$etc"/pki/{apiserver,etcd/{server,peer}}.{crt,key}
	phase preflight &
	phase certs all
	wait $!
}

# A second attempt goes on with the keys and data of the first, whose traces
# the preflight checks would object to.
task_init() {
	local resume=() trace
	for trace in "$etc"/manifests/{etcd,kube-{apiserver,controller-manager,scheduler}}.yaml /var/lib/{etcd/member,kubelet/config.yaml}; do
		[[ -e $trace ]] || continue
		# kubeadm refuses "all" beside the checks that the configuration names.
		resume=(--ignore-preflight-errors={DirAvailable--var-lib-etcd,Port-{"$(own_port)",2379,2380,10250,10257,10259}})
		resume+=(--ignore-preflight-errors=FileAvailable--etc-kubernetes-manifests-{etcd,kube-{apiserver,controller-manager,scheduler}}.yaml)
	done
	with_kubelet kubeadm init --config "$config" --skip-token-print "${resume[@]}"
	finish
}

# A controller's kubelet asks its own API server for a certificate long before that
# can answer, and by then waits up to 16 seconds between attempts.
hurry_kubelet() {
	local url
	url=https://$(own_host):$(own_port)/readyz
	until curl --silent --fail --insecure --noproxy '*' --max-time 2 --output /dev/null "$url"; do sleep 0.5; done
	[[ -e /var/lib/kubelet/pki/kubelet-client-current.pem ]] || systemctl restart kubelet.service
}

task_join() {
	# It ends with this task's unit, at the latest.
	if grep -q '^controlPlane:' "$config"; then hurry_kubelet 9>&- & fi
	with_kubelet kubeadm join --config "$config"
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
		/var/lib/kubelet/{pki,{cpu,memory}_manager_state} /var/lib/etcd/member "$etc/pki"
}
