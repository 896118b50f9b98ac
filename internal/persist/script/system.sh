# The installed OS's place on a disk: finding it, and taking it away.

# Exists while an install may have cost $disk its table. It names the disk being
# written to, and holds the entries that are to go back.
readonly PENDING=$MOUNT/installing.json
readonly BOOT_TYPES='C12A7328-F81F-11D2-BA4B-00A0C93EC93B 21686148-6449-6E6F-744E-656564454649'
# Flatcar's own partitions are numbered below this.
readonly FIRST_OWN_NUMBER=10

# entries_of DISK prints its table's entries as JSON, with their places in bytes.
entries_of() {
	{ sfdisk --json "$1" 2>/dev/null || echo '{}'; } | jq -c '
		.partitiontable | (.sectorsize // 512) as $sector | [.partitions[]? | .start *= $sector | .size *= $sector]'
}

# Keeps the entries that lie beyond the OS's room, and so outlast an install.
beyond_os() { jq -c --argjson room "$OS_BYTES" 'map(select(.start >= $room))'; }

# Turns entries into sfdisk's input. No disk with an OS has larger sectors.
as_script() {
	jq -r '.[] | "\(.node) : start=\(.start / 512), size=\(.size / 512), type=\(.type), uuid=\(.uuid), name=\(.name // "" | tojson)"
		+ (if .attrs then ", attrs=\(.attrs | tojson)" else "" end)'
}

table_id() { blkid --probe --output value --match-tag PTUUID "$1" || true; }

# hardware_id DISK prints what tells a disk from others, whatever its name. One
# with neither WWN nor serial number can be told only for as long as this boot.
hardware_id() {
	local disk=$1
	query_disk "[.wwn, .serial, .size] + (if .wwn + .serial == \"\" then [.path, \"$(</proc/sys/kernel/random/boot_id)\"] else [] end) | tojson"
}

# is_own_os DISK succeeds if this node's OS is on it, or was being written to it.
is_own_os() {
	[[ $(table_id "$1") == "$os_uuid" ]] && return
	[[ -f $PENDING && $(jq -r .hardware_id "$PENDING") == "$(hardware_id "$1")" ]]
}

# restore_entries DISK ENTRIES adds those that the table lacks.
restore_entries() {
	local missing
	if [[ $(blkid --probe --output value --match-tag PTTYPE "$1") != gpt ]]; then
		edit_table --wipe always --wipe-partitions never "$1" <<<'label: gpt'
	fi
	missing=$(jq -c --argjson present "$(entries_of "$1")" --argjson first "$FIRST_OWN_NUMBER" '
		to_entries | map(.value + {node: "p\(.key + $first)"} | select(.uuid | IN($present[].uuid) | not))' <<<"$2")
	[[ $missing != '[]' ]] || return 0
	as_script <<<"$missing" | edit_table --append --wipe never --wipe-partitions never "$1"
}

# pending_on DISK prints $PENDING from a partition that may have no entry.
pending_on() { debugfs -c -R "cat /${PENDING##*/}" "$1?offset=$OS_BYTES" 2>/dev/null | jq -c . 2>/dev/null || true; }

# Sets stranded to the disk on which an install has left this node's partition
# without its entry, if there is one.
find_stranded() {
	local disks candidate
	stranded=
	disks=$(all_disks)
	for candidate in $disks; do
		if [[ $(pending_on "$candidate" | jq --arg uuid "${partition_uuid^^}" 'any(.entries[]; .uuid == $uuid)') == true ]]; then
			stranded=$candidate
		fi
	done
}

# find_own, after mending what a power cut during an install leaves.
recover_own() {
	await_own 0
	((${#own_disks[@]} == 0)) || return 0
	find_stranded
	[[ $stranded ]] || return 0
	restore_entries "$stranded" "$(pending_on "$stranded" | jq -c .entries)"
	await_own 0
}

# remove_os DISK leaves nothing to boot from, and no entry within the OS's room.
remove_os() {
	local entries table type start size
	entries=$(entries_of "$1")
	dd if=/dev/zero of="$1" bs=440 count=1 conv=notrunc,fsync status=none
	table=$(jq -r --argjson room "$OS_BYTES" '.[] | select(.start < $room) | "\(.type) \(.start) \(.size)"' <<<"$entries")
	while read -r type start size; do
		# A running system needs its other partitions until it is switched off.
		if [[ $type ]] && { is_live || [[ $BOOT_TYPES == *"$type"* ]]; }; then zero_ends "$1" "$start" "$size"; fi
	done <<<"$table"
	# The table's id goes last, as it is what says that there is work to do.
	{
		echo 'label: gpt'
		beyond_os <<<"$entries" | as_script
	} | edit_table --wipe never --wipe-partitions never "$1"
	partx --delete --nr ":$((FIRST_OWN_NUMBER - 1))" "$1" 2>/dev/null || true
}

# remove_systems EXCEPT removes this node's OS from every other disk.
remove_systems() {
	local disks candidate
	disks=$(all_disks)
	for candidate in $disks; do
		if [[ $(hardware_id "$candidate") != "$1" ]] && is_own_os "$candidate"; then
			remove_boot_entries || warn "the firmware's boot entry '$BOOT_LABEL' could not be removed"
			remove_os "$candidate"
		fi
	done
	rm -f "$PENDING"
}
