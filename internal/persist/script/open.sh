# Opening the partition. This runs unattended, and never formats anything.

readonly VERDICT=$RUN/verdict.json
# The kubelet starts only while this exists, and containerd only while that
# does not.
readonly OPEN_FLAG=$RUN/open ERASING_FLAG=$RUN/erasing
readonly HOST_KEYS=ssh

# set_verdict STATE DETAIL
set_verdict() {
	jq -n --arg state "$1" --arg detail "$2" --arg disk "${disk:+$(stable_name "$disk")}" \
		'{$state, $detail, $disk}' >"$VERDICT.new"
	mv -T "$VERDICT.new" "$VERDICT"
}

is_open() {
	if $HOSTED; then [[ -d $MOUNT ]]; else [[ -e $OPEN_FLAG ]] && mountpoint -q "$MOUNT"; fi
}

require_open() { is_open || die "the persistent partition is not open; see: $0 status"; }

# Checks and mounts $part. If it cannot, it sets problem, and sets damaged only
# where the contents are at fault: a busy device or a newer record is no ground
# for formatting, whatever the consent.
mount_part() {
	local output status=0
	problem='' damaged=false

	if mountpoint -q "$MOUNT"; then
		if [[ ! $(findmnt --noheadings --output SOURCE --mountpoint "$MOUNT") -ef $part ]]; then
			problem="something other than $part is mounted on $MOUNT"
			return
		fi
	else
		if ! expose_part || ! head -c "$MIB" "$part" >/dev/null; then
			problem="this node's partition $part cannot be read"
			return
		fi
		# Asking for ext4 alone keeps a stray second signature from passing for damage.
		output=$(blkid --probe --match-types ext4 --output value --match-tag TYPE "$part") || status=$?
		if [[ $output != ext4 ]] && ((status == 0 || status == 2)); then
			problem="this node's partition $part is damaged: it has no ext4 filesystem" damaged=true
			return
		fi
		# 1 and 2 mean repaired, 4 that errors remain, and the rest that it could not tell.
		status=0
		output=$(e2fsck -p "$part" 2>&1) || status=$?
		output=$(tail -n 5 <<<"$output" | tr -s '\n\t' ' ')
		if ((status & 4 && status < 16)); then
			problem="this node's partition $part is damaged: ${output% }" damaged=true
			return
		elif ((status > 3)); then
			problem="this node's partition $part could not be checked: ${output% }"
			return
		fi
		mkdir -p "$MOUNT"
		# Zeroing the inode tables of a large disk would compete with etcd for hours.
		if ! output=$(mount -t ext4 -o noatime,noinit_itable "$part" "$MOUNT" 2>&1); then
			problem="this node's partition $part could not be mounted: $output"
			return
		fi
	fi
	# Otherwise each pod's volumes would be mounted a second time under here.
	mount --make-private "$MOUNT"
	check_record
	if [[ $problem ]] && ! is_open; then umount "$MOUNT"; fi
}

check_record() {
	local format
	format=$(jq '.format | numbers' "$RECORD" 2>/dev/null) || format=
	if [[ ! $format ]]; then
		problem="this node's partition $part is damaged: its record is missing or unreadable" damaged=true
	elif [[ $format != "$RECORD_FORMAT" ]]; then
		problem="the record on $part has format $format, which needs a newer provider"
	elif ! is_own_record <"$RECORD"; then
		problem="the record on $part is that of $(jq -r '"node \(.name) of cluster \(.cluster_id)"' "$RECORD")"
	fi
}

# restore_host_keys DIRECTORY
restore_host_keys() {
	local key
	mkdir -p /etc/ssh
	for key in "$1/$HOST_KEYS"/ssh_host_*; do
		cp -p "$key" "/etc/ssh/$STAGED"
		mv -T "/etc/ssh/$STAGED" "/etc/ssh/${key##*/}"
	done
}

bind_directories() {
	local dir
	for dir in "${!bound[@]}"; do
		mkdir -p "$dir"
		if [[ ! -d ${bound[$dir]} ]]; then
			mkdir -p "${bound[$dir]%/*}"
			install -d -m "$(stat -L -c %a "$dir")" -o "$(stat -L -c %u "$dir")" -g "$(stat -L -c %g "$dir")" "${bound[$dir]}"
		fi
		if [[ ! $dir -ef ${bound[$dir]} ]]; then mount --bind "${bound[$dir]}" "$dir"; fi
	done
	chmod 700 /var/lib/etcd
}

# Puts the mounted partition to use. A bad file or extension does not keep it
# closed, because it has to be open for the next apply to mend them.
attach() {
	restore_host_keys "$MOUNT"
	# An installer must be able to unmount it again.
	if ! is_installer; then
		bind_directories
		sync_files || warn "the declared files are not all in place"
		merge_extensions || warn "the stored extensions could not be merged"
	fi
	rm -f "$ERASING_FLAG"
	set_verdict open "$(listed "${warnings[@]}")"
	touch "$OPEN_FLAG"
}

start_kubelet() {
	if systemctl cat kubelet.service &>/dev/null; then systemctl --no-block start kubelet.service; fi
}

# A disk that is later still starts the unit again, through a udev rule.
await_own() {
	local seconds=$1
	settle
	find_own
	while ((${#own_disks[@]} == 0 && seconds-- > 0)); do
		sleep 1
		find_own
	done
}

# Says what there is instead of this node's partition. One of a fellow node
# suggests that two machines or their disks have been mixed up.
report_absence() {
	local state=absent found=() disks candidate table node start name owner id other
	find_stranded
	if [[ $stranded ]]; then
		# With its own keys, the node is known to the apply that will mend this.
		debugfs -c -R "rdump /$HOST_KEYS $RUN" "$stranded?offset=$OS_BYTES" &>/dev/null
		restore_host_keys "$RUN"
		found+=("an install on $stranded was interrupted")
	fi
	disks=$(all_disks)
	for candidate in $disks; do
		table=$(partitions_of "$candidate")
		while read -r node start _ _ name; do
			[[ $name == "$LABEL" ]] || continue
			owner=$(owner_of "$candidate" "$start")
			[[ $owner ]] || continue
			read -r _ id other <<<"$owner"
			found+=("$node belongs to node $other of cluster $id")
			if [[ $id == "$cluster_id" ]]; then state=unusable; fi
		done <<<"$table"
	done
	set_verdict "$state" "$(listed "no disk has this node's partition" "${found[@]}")"
}

cmd_open() {
	local patience=3
	if is_open; then return; fi
	if [[ -e $VERDICT ]]; then patience=0; fi
	# This stands if the script fails or is killed.
	set_verdict unusable "opening the partition has not finished; see: journalctl -u liveboot-persist"

	await_own "$patience"
	if ((${#own_disks[@]} == 0)); then
		report_absence
	elif ((${#own_disks[@]} > 1)); then
		disk=
		set_verdict unusable "$(ambiguity)"
	elif [[ $part_name == "$UNFINISHED" ]]; then
		set_verdict absent "making or erasing $part was interrupted"
	else
		mount_part
		if [[ $problem ]]; then
			set_verdict unusable "$problem"
		else
			attach
			# Both are ordered after this unit, so waiting for them would never end.
			# containerd is running already only if the disk was late.
			systemctl --no-block try-restart containerd.service
			start_kubelet
		fi
	fi
	jq -r '[.state, .disk, .detail] | map(select(. != "")) | join(": ")' "$VERDICT" >&2
	[[ $(jq -r .state "$VERDICT") != unusable ]]
}
