# Starting, joining and leaving a cluster.

# What etcd had before the node forgot its cluster. Here, an erasure covers it.
set_aside=$etcd_dir/.liveboot-set-aside
# Lies in a seed until init has finished, and names the member that it was made for.
seed_note=$etcd_dir/member/liveboot-seed
# kubeadm's check that etcd's directory is empty.
etcd_dir_check=DirAvailable--var-lib-etcd

# discard DIRECTORY never leaves half of it, which would pass for etcd's data.
discard() {
	local trash=$etcd_dir/.liveboot-trash
	rm -rf "$trash"
	if [[ -e $1 ]]; then mv -T "$1" "$trash"; fi
	rm -rf "$trash"
}

# If there is a copy already, nothing has finished since, and the later data is worth less.
set_etcd_aside() {
	if [[ -e $etcd_dir/member && ! -e $set_aside ]]; then
		mv -T "$etcd_dir/member" "$set_aside"
	else
		discard "$etcd_dir/member"
	fi
}

install_new_etcd_data() {
	sync --file-system "$new_etcd_dir"
	set_etcd_aside
	mv -T "$new_etcd_dir/member" "$etcd_dir/member"
	rm -rf "$new_etcd_dir"
}

# The copy goes before the flag is set: one that outlived it would later be kept
# in place of the data that counts.
finish() {
	sync --file-system "$etc"
	discard "$set_aside"
	rm -rf "$seed_note" "$etcd_dir"/.liveboot-*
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
	waiving "$etcd_dir_check" phase preflight &
	phase certs all
	wait $!
}

own_member() { echo "$(own_name)=$(own_peer_url)"; }

# seed_etcd PROGRAMS makes the data of a new cluster of one, which etcd's manifest
# does not let it do. Without the token, the id would follow from the address.
seed_etcd() {
	local log=/run/liveboot/etcd-seed.log deadline=$((SECONDS + 120)) pid
	rm -rf "$new_etcd_dir"
	: >"$log"
	"$1/etcd" --data-dir "$new_etcd_dir" --name "$(own_name)" --initial-cluster "$(own_member)" \
		--initial-advertise-peer-urls "$(own_peer_url)" --advertise-client-urls "https://$(own_host):2379" \
		--listen-peer-urls http://127.0.0.1:0 --listen-client-urls http://127.0.0.1:0 \
		--initial-cluster-token "$(</proc/sys/kernel/random/uuid)" &>>"$log" 9>&- &
	pid=$!
	until grep -q 'ready to serve client requests' "$log"; do
		if [[ ! -e /proc/$pid ]] || ((SECONDS > deadline)); then
			tail -n 4 "$log"
			echo "etcd did not make its first data; see $log"
			return 1
		fi
		sleep 0.1
	done
	# Once it has shut down, it ends by the same signal.
	kill "$pid"
	wait "$pid" || (($? == 128 + 15))
	own_member >"$new_etcd_dir/member/${seed_note##*/}"
	install_new_etcd_data
}

# A seed that has never run may be of an attempt with another name or address.
needs_seed() {
	! etcd_has_data || [[ -e $seed_note && ! -e $etc/manifests/etcd.yaml && $(<"$seed_note") != "$(own_member)" ]]
}

# A second attempt goes on with the keys and data of the first, whose traces
# the preflight checks would object to.
task_init() {
	local checks=("$etcd_dir_check") trace
	for trace in "$etc"/manifests/{etcd,kube-{apiserver,controller-manager,scheduler}}.yaml /var/lib/kubelet/config.yaml; do
		[[ -e $trace ]] || continue
		checks+=(Port-{"$(own_port)",2379,2380,10250,10257,10259})
		checks+=(FileAvailable--etc-kubernetes-manifests-{etcd,kube-{apiserver,controller-manager,scheduler}}.yaml)
		break
	done
	if needs_seed; then with_etcd_programs seed_etcd; fi
	waiving "$(IFS=, && echo "${checks[*]}")" with_kubelet kubeadm init --config "$config" --skip-token-print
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
	local waived=$etcd_dir_check
	# Data that was set aside is no obstacle, but data that etcd would read is.
	if [[ -e $etcd_dir/member ]]; then waived=; fi
	# It ends with this task's unit, at the latest.
	if grep -q '^controlPlane:' "$config"; then hurry_kubelet 9>&- & fi
	waiving "$waived" with_kubelet kubeadm join --config "$config"
	finish
}

# Makes the node a stranger to the cluster again. Unlike kubeadm reset, it keeps
# the user's files and a copy of etcd's data, and leaves etcd's membership to the caller.
task_forget() {
	local task
	rm -f "$done_flag"
	[[ -e $etc/pki || -e $etcd_dir/member || -e /var/lib/kubelet/config.yaml ]] || return 0
	# systemd starts the kubelet again at once, and without this file it exits.
	rm -f /var/lib/kubelet/config.yaml
	systemctl stop kubelet.service || true
	# "tasks delete --force" can wait for ever, on a task that it failed to kill.
	for task in $(timeout 30 ctr --namespace k8s.io tasks list --quiet); do
		timeout 30 ctr --namespace k8s.io tasks kill --signal KILL "$task" || true
	done
	rm -rf "$etc"/{admin,super-admin,kubelet,bootstrap-kubelet,controller-manager,scheduler}.conf \
		"$etc"/manifests/{etcd,kube-apiserver,kube-controller-manager,kube-scheduler}.yaml \
		/var/lib/kubelet/{pki,{cpu,memory}_manager_state}
	set_etcd_aside
	# The last pattern is for keys that were on their way here.
	rm -f "$etc"/pki/{ca,apiserver{,-etcd-client,-kubelet-client},front-proxy-{ca,client}}.{crt,key} \
		"$etc"/pki/{sa.{key,pub},.liveboot-??????}
	rm -rf "$etc/pki/etcd"
	if [[ -d $etc/pki ]]; then rmdir --ignore-fail-on-non-empty "$etc/pki"; fi
}
