# Coming back from an expired credential, or from a backup.

# CONFIG is a kubeconfig with a bootstrap token, by which the kubelet asks for a
# new certificate as it did when it joined.
task_renew_kubelet() {
	local credential=/var/lib/kubelet/pki/kubelet-client-current.pem bootstrap=$etc/bootstrap-kubelet.conf seconds
	install -m 600 "$config" "$bootstrap"
	rm -f "$credential"
	systemctl restart kubelet.service
	for ((seconds = 0; seconds < 300; seconds++)); do
		[[ ! -s $credential ]] || break
		sleep 1
	done
	rm "$bootstrap"
	if [[ ! -s $credential ]]; then
		echo "the kubelet got no certificate; see journalctl -u kubelet, and kubectl get csr"
		return 1
	fi
}

# stored_name IMAGE prints what containerd calls it.
stored_name() {
	local image=$1 registry=${1%%/*}
	[[ $registry == *[.:]* || $registry == localhost ]] || image=docker.io/$image
	[[ $image != docker.io/etcd:* ]] || image=docker.io/library/${image#*/}
	[[ $image != *@* ]] || image=${image%/etcd:*}/etcd@${image#*@}
	echo "$image"
}

# with_etcd_programs FUNCTION calls it with the directory of programs in the image
# that will read its result, and with the image's name.
with_etcd_programs() (
	local image root=/run/liveboot/etcd-image
	image=$(etcd_image "$config")
	image=$(stored_name "$image")
	mkdir -p "$root"
	ctr --namespace k8s.io images unmount --rm "$root" &>/dev/null || true
	# A pull asks the registry even for images that are at hand, and there may be none.
	if ! ctr --namespace k8s.io images mount "$image" "$root" 2>/dev/null; then
		kubeadm config images pull --config "$config"
		ctr --namespace k8s.io images mount "$image" "$root"
	fi
	# shellcheck disable=SC2064 # The variable may be gone by then.
	trap "ctr --namespace k8s.io images unmount --rm $root || true" EXIT
	"$1" "$root/usr/local/bin" "$image"
)

# restore_etcd PROGRAMS IMAGE makes the snapshot the data of a new etcd cluster.
restore_etcd() {
	local snapshot=$etcd_dir/.liveboot-snapshot tool=$1/etcdutl revision bump
	# Images of etcd 3.5 may have only etcdctl, which then can restore too.
	[[ -x $tool ]] || tool=$1/etcdctl
	if [[ $tool == */etcdctl && $2 != *:3.5.* ]]; then
		echo "$2 has no etcdutl to restore with; set kubernetes_version to a later patch release"
		return 1
	fi
	# Kubelets remember revisions from after the snapshot, and from earlier restores.
	# One beyond those, with all before it compacted, makes them list everything afresh.
	# The time in microseconds is such a one, as no etcd writes that often.
	revision=$("$tool" snapshot status "$snapshot" --write-out json | jq -e .revision)
	bump=$(($(date +%s%6N) - revision))
	((bump > 0)) || bump=1000000000
	rm -rf "$new_etcd_dir"
	# The token gives the cluster a new id, so that a surviving member is not taken in.
	"$tool" snapshot restore "$snapshot" --data-dir "$new_etcd_dir" --name "$(own_name)" \
		--initial-cluster "$(own_member)" --initial-advertise-peer-urls "$(own_peer_url)" \
		--initial-cluster-token "$(</proc/sys/kernel/random/uuid)" --bump-revision "$bump" --mark-compacted
	install_new_etcd_data
	rm "$snapshot"
}

task_restore() {
	with_etcd_programs restore_etcd
	task_init
}
