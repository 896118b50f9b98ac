# A host that runs an OS of its own. Its disks are not ours, so it gets none of
# the commands that touch one.

cmd_claim_hosted() {
	local record fresh=false
	record=$(jq -ce .record)
	install -d -m 700 "$MOUNT"
	if [[ ! -e $RECORD ]] || ! is_own_record <"$RECORD"; then
		fresh=true
		cmd_write_record <<<"$record"
	fi
	jq -n --argjson fresh "$fresh" '{$fresh}'
}

# Leaves the packages, and whatever the user's own commands did.
cmd_leave() {
	if [[ $1 != "$cluster_id" ]]; then
		refuse "the host is node $node_name of cluster $cluster_id, not of cluster $1" "Check the node's address"
	fi
	if [[ -d $MOUNT ]]; then
		rm -rf "$SETS"
		sync_files
	fi
	kubeadm reset --force --cri-socket unix:///run/containerd/containerd.sock >&2
	systemctl daemon-reload
	rm -rf /etc/kubernetes/.liveboot-* /var/lib/liveboot "$RUN" "$LINKS/persist" "$PROGRAMS/persist" "$CONFIG"
	rmdir --ignore-fail-on-non-empty "$PROGRAMS" "${PROGRAMS%/*}"
	echo '{}'
}

main_hosted() {
	local command=${1:-}
	shift || usage
	case $command:$# in
	status:0) load_identity; cmd_status ;;
	link:0) prepare; cmd_link ;;
	sync:0) prepare; require_open; sync_files ;;
	claim:0) prepare; cmd_claim_hosted ;;
	write-record:0) prepare; cmd_write_record ;;
	put:2) prepare; cmd_put "$@" ;;
	erase:1) prepare; cmd_leave "$@" ;;
	*) usage ;;
	esac
}
