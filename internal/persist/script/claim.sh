# Claiming: open this node's partition, or make one.

readonly RESTART_FLAG=$RUN/restart-containerd

# require_machine RECORD refuses unless this is the machine that it describes.
require_machine() {
	local mac macs
	mac=$(jq -r .mac <<<"$1")
	macs=$(network_facts | jq -r '.macs | join(" ")')
	if [[ ! $mac || " $macs " != *" $mac "* ]]; then
		refuse "the machine at this address has no interface with the MAC $mac, only: $macs" \
			"Check the node's mac and address"
	fi
	if ! is_own_record <<<"$1"; then
		refuse "the machine booted as node $node_name of cluster $cluster_id" \
			"Have it boot from this node's own boot entry, and apply again"
	fi
}

# choose_disk NAMED MIN_BYTES sets disk and rejected.
choose_disk() {
	local result
	result=$(list_devices | choice "$1" "$2")
	if [[ $(jq 'has("error")' <<<"$result") == true ]]; then
		refuse "$(jq -r '[.error, .rejected[].summary] | join("; ")' <<<"$result")" \
			"Set $disk_setting to a disk that can be used, or add one"
	fi
	disk=$(jq -r .disk <<<"$result")
	rejected=$(jq '[.rejected[].summary]' <<<"$result")
}

# Mounts $part, or refuses. Damage is left to the caller, if allow_wipe is set.
mount_or_refuse() {
	local allow_wipe=$1
	mount_part
	[[ $problem ]] || return 0
	if is_open; then
		refuse "$problem" "It is still in use; reboot the machine and apply again"
	fi
	set_verdict unusable "$problem"
	if [[ $damaged != true ]]; then
		refuse "$problem" "Nothing was erased; put that right and apply again"
	elif [[ $allow_wipe != true ]]; then
		refuse "$problem" "Repair it on the node with e2fsck, or set allow_wipe = true to format it and lose the node's data"
	fi
}

warn_about_partition() {
	local named=$1 wanted
	if ((part_size < ADVISED_BYTES)); then
		warn "the persistent partition has only $((part_size / MIB)) MiB for container images, logs and data; $((ADVISED_BYTES / GIB)) GiB or more is advised"
	fi
	[[ $named ]] || return 0
	wanted=$(list_devices | choice "$named" 0 | jq -r '.disk // ""')
	if [[ $wanted != "$disk" ]]; then
		warn "the persistent partition stays on $(stable_name "$disk"), although persist_disk is $named"
	fi
}

# make_partition DECLARED ALLOW_WIPE ABANDON_CLUSTER
make_partition() {
	local named wanted os_named least=$DEFAULT_MIN_BYTES shared=false
	named=$(jq -r '.persist_disk // ""' <<<"$1")
	wanted=$(jq '.persist_bytes // 0' <<<"$1")
	os_named=$(jq -r '.install_disk // ""' <<<"$1")
	if ((wanted > 0)); then least=$((wanted + 2 * MIB)); fi

	if [[ $installs == true && ! $os_named ]]; then
		shared=true
		choose_disk "$named" "$((OS_BYTES + least))"
	else
		choose_disk "$named" "$least"
		if [[ $installs == true && $(list_devices | choice "$os_named" 0 | jq -r .disk) == "$disk" ]]; then
			shared=true
			choose_disk "$disk" "$((OS_BYTES + least))"
		fi
	fi
	if [[ $shared == true ]]; then require_bootable "$disk"; fi
	# What is left of this node's own OS needs no consent.
	if is_live && is_own_os "$disk"; then remove_os "$disk"; fi
	require_consent "$2" "$3"
	partition_disk "$wanted" "$shared"
}

# Reads {record, allow_wipe, abandon_cluster} from standard input.
cmd_claim() {
	local request record named allow_wipe abandon fresh=false rejected='[]'
	request=$(cat)
	record=$(jq -ce .record <<<"$request")
	named=$(jq -r '.declared.persist_disk // ""' <<<"$record")
	allow_wipe=$(jq '.allow_wipe == true' <<<"$request")
	abandon=$(jq -r '.abandon_cluster // ""' <<<"$request")

	require_machine "$record"
	recover_own
	if ((${#own_disks[@]} > 1)); then
		refuse "$(ambiguity)" "Remove or wipe the copy that is out of date"
	elif [[ ! $part || $part_name == "$UNFINISHED" ]]; then
		fresh=true
		if mountpoint -q "$MOUNT"; then
			refuse "$MOUNT is mounted, but no disk has this node's finished partition" \
				"Check the disks, reboot the machine and apply again"
		fi
	else
		mount_or_refuse "$allow_wipe"
		if [[ $damaged == true ]]; then
			fresh=true
			warn "formatted anew, as allow_wipe permits, because $problem"
		fi
	fi

	if [[ ! $part ]]; then
		make_partition "$(jq -c .declared <<<"$record")" "$allow_wipe" "$abandon"
	fi
	if [[ $fresh == true ]]; then
		format_part "$record"
		mount_or_refuse false
	fi
	if ! is_open; then
		touch "$RESTART_FLAG"
		attach
	fi
	if [[ $installs != true ]] && is_live; then remove_systems ''; fi

	# udev may have started the boot unit, which waits for the lock while
	# containerd waits for the unit.
	unlock
	move_containerd
	start_kubelet

	warn_about_partition "$named"
	json_strings "${warnings[@]}" | jq --argjson fresh "$fresh" --arg disk "$(stable_name "$disk")" \
		--argjson size_bytes "$part_size" --argjson rejected "$rejected" \
		'{$fresh, $disk, $size_bytes, $rejected, warnings: .}'
}

# containerd keeps its state in RAM until it is restarted on the partition. The
# flag remembers that this is owed, should the claim be cut short.
move_containerd() {
	[[ -e $RESTART_FLAG ]] || return 0
	systemctl restart containerd.service
	rm -f "$RESTART_FLAG"
}
