# Upgrading, with a kubeadm that is newer than the node's kubelet.

borrowed=/persist/borrowed
manifests_before=$etc/.liveboot-manifests

# Pods have no say in an upgrade: the Job cannot run without a network plugin, and a
# controller that an earlier attempt left down is the one being mended.
pod_checks=CreateJob,ControlPlaneNodesReady

# Changes nothing. A controller's checks include whether CoreDNS's settings can be carried over.
task_check_upgrade() {
	local PATH=$borrowed:$PATH
	if [[ -e $etc/manifests/kube-apiserver.yaml ]]; then
		waiving "$pod_checks" kubeadm upgrade plan "$(kubeadm version --output short)"
	else
		waiving '' kubeadm upgrade node phase preflight
	fi
}

# kubeadm moves a manifest away before it puts the next in place, and syncs
# neither, so a power cut can leave none.
task_prepare_upgrade() {
	local saved manifest
	for saved in "$manifests_before"/*.yaml; do
		manifest=$etc/manifests/${saved##*/}
		[[ -s $manifest ]] || cp "$saved" "$manifest"
	done
	mkdir -p "$manifests_before"
	cp --backup "$etc"/manifests/{etcd,kube-{apiserver,controller-manager,scheduler}}.yaml "$manifests_before"
	sync --file-system "$etc"
	"$borrowed/kubeadm" config images pull --config "$config"
}

# "upgrade apply" does all that "upgrade node" would, so no controller need know
# whether it is the first. The add-ons are upgraded with the last.
task_upgrade_controller() {
	local PATH=$borrowed:$PATH patches image new_etcd=true
	patches=$(sed -n '/^patches:/,/^[^ ]/s/^ *directory: //p' "$config")
	# Left to itself, kubeadm restarts even an etcd that keeps its version.
	image=$(etcd_image /etc/liveboot/kubeadm.yaml)
	if [[ $(<"$etc/manifests/etcd.yaml") == *"image: $image"$'\n'* ]]; then new_etcd=false; fi
	# The upgrade goes by the stored settings, and the new version may need the new patches.
	phase upload-config kubeadm
	waiving "$pod_checks" kubeadm upgrade apply "$(kubeadm version --output short)" --yes --certificate-renewal=false \
		--etcd-upgrade="$new_etcd" ${patches:+--patches "$patches"}
	sync --file-system "$etc"
	# Among kubeadm's backups is a copy of etcd's data, for which there is the snapshot.
	rm -rf "$manifests_before" "$etc"/tmp/kubeadm-{backup,upgraded,kubelet}-* "$borrowed"
}

task_upgrade_worker() {
	waiving '' "$borrowed/kubeadm" upgrade node
	rm -rf "$etc"/tmp/kubeadm-{backup,upgraded,kubelet}-* "$borrowed"
}
