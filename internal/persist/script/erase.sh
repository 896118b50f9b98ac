# Erasing this node's partition and its OS, and nothing else.

# Any of these may be missing or stopped already. What counts is that the
# filesystem can be made read-only afterwards.
stop_workloads() {
	local task
	rm -f "$OPEN_FLAG"
	touch "$ERASING_FLAG"
	systemctl stop kubelet.service || true
	# Containers outlive both the kubelet and containerd.
	for task in $(timeout 30 ctr --namespace k8s.io tasks list --quiet); do
		timeout 30 ctr --namespace k8s.io tasks kill --signal KILL "$task" >&2 &
	done
	wait
	systemctl stop containerd.service || true
	systemctl kill --signal KILL containerd.service 2>/dev/null || true
	systemctl stop kubepods.slice 2>/dev/null || true
}

# Lazily, because a pod's network volume may never answer again.
unmount_workloads() {
	local targets target dir
	targets=$(findmnt --list --noheadings --output TARGET | sort -r)
	while read -r target; do
		if [[ $target == /run/containerd/* ]]; then umount --lazy "$target" || true; fi
	done <<<"$targets"
	for dir in "${!bound[@]}"; do
		if [[ $dir -ef ${bound[$dir]} ]]; then umount --lazy "$dir"; fi
	done
}

# Many disks cannot discard, and zeroing a whole one takes hours.
overwrite_secrets() {
	local dir
	for dir in "$MOUNT"/{"$HOST_KEYS",etc/kubernetes,snapshots,var/lib/etcd,var/lib/kubelet/pki} "$SETS" "$PARTITION_LEDGER"; do
		if [[ -d $dir ]]; then find "$dir" -xdev -type f -exec shred --iterations 0 --zero {} + || return; fi
	done
}

# An installed system's root filesystem has copies.
overwrite_installed_secrets() {
	if is_live || [[ ! -d $SETS/secrets ]]; then return; fi
	find "$SETS/secrets/" -type f -printf '/%P\0' | xargs --null --no-run-if-empty shred --iterations 0 --zero
}

# Each process started since an extension was merged, this one too, keeps its
# image open and the filesystem busy. Read-only, it can write nothing back.
release_filesystem() {
	local try
	for try in {1..10}; do
		if mount -o remount,ro "$MOUNT"; then
			umount --lazy "$MOUNT"
			return
		fi
		sleep 1
	done
	die "something still writes to $MOUNT after $try seconds; reboot the machine and try again"
}

# cmd_erase CLUSTER_ID
cmd_erase() {
	if [[ $1 != "$cluster_id" ]]; then
		refuse "the machine booted as node $node_name of cluster $cluster_id, not of cluster $1" \
			"Check the node's address"
	fi
	recover_own
	if ((${#own_disks[@]} > 1)); then
		refuse "$(ambiguity)" "Remove or wipe the copy that is out of date"
	elif [[ ! $part ]]; then
		if mountpoint -q "$MOUNT"; then die "$MOUNT is mounted, but no disk has this node's partition"; fi
		remove_systems ''
		echo '{"erased": false}'
		return
	elif ! mountpoint -q "$MOUNT" && findmnt --source "$part" >/dev/null; then
		refuse "someone has mounted $part elsewhere than on $MOUNT" "Unmount it and try again"
	fi

	set_verdict unusable "erasing the partition has not finished"
	stop_workloads
	remove_systems ''
	# From here on no boot will open what is left.
	name_part "$UNFINISHED"
	if mountpoint -q "$MOUNT"; then
		overwrite_installed_secrets || warn "some secret files could not be overwritten"
		unmount_workloads
		unmerge_extensions || log "the extensions could not be unmerged"
		overwrite_secrets || warn "some keys, snapshots or data of etcd could not be overwritten"
		release_filesystem
	else
		warn "the partition was not open, so its keys may not have been overwritten"
	fi
	# Both go through the disk, as the filesystem is still busy, and its own device may not be written to.
	if ! blkdiscard --force --offset "$part_start" --length "$part_size" "$disk" &>/dev/null; then
		warn "$disk did not discard the partition, so images, logs, pods' volumes and files that were deleted earlier can still be recovered"
	fi
	zero_ends "$disk" "$part_start" "$part_size"
	edit_table --delete "$disk" "$(part_number)"
	partx --delete --nr "$(part_number)" "$disk" 2>/dev/null || true
	# Last, as no login works after this.
	if ! is_live; then find /etc/ssh -name 'ssh_host_*_key' -exec shred --iterations 0 --zero {} + && sync; fi

	disk=
	set_verdict absent "the partition was erased"
	json_strings "${warnings[@]}" | jq '{erased: true, warnings: .}'
}
