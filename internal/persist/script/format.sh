# Writing to $disk and $part. The caller has settled that they may be erased.

# partx tells the kernel instead, which works while other partitions are in use.
edit_table() { sfdisk --quiet --no-reread --no-tell-kernel "$@" >&2; }

name_part() {
	edit_table --part-label "$disk" "$(part_number)" "$1"
	part_name=$1
}

# zero_ends DEVICE START SIZE. RAID and ZFS keep metadata at the far end too,
# and would come back from it.
zero_ends() {
	local offset
	for offset in $(($2 + $3 - MIB)) "$2"; do
		dd if=/dev/zero of="$1" bs="$MIB" count=1 seek="$offset" oflag=seek_bytes conv=notrunc,fsync status=none
	done
}

# The OS activates old volumes and arrays by itself. This stops those that rest
# on the disk, from the top down, in ways that write to no other disk.
stop_holders() {
	local holders kname name
	# shellcheck disable=SC2016 # The variable is jq's.
	holders=$(query_disk '
		def stack($depth): .children[] | (. + {$depth}, stack($depth + 1));
		[stack(0) | select(.type != "part" and .type != "md" or (.kname | startswith("dm-")))]
		| group_by(.kname) | map(max_by(.depth)) | sort_by(-.depth)[] | "\(.kname) \(.name)"')
	while read -r kname name; do
		case $kname in
		dm-*) dmsetup remove --retry "$name" >&2 ;;
		md*) mdadm --stop "/dev/$kname" >&2 ;;
		esac
	done <<<"$holders"
}

wipe_disk() {
	settle
	# Without --force, wipefs leaves alone a disk that the kernel knows to be in
	# use, which catches users that lsblk cannot see.
	wipefs --all --quiet "$1" >&2 ||
		die "$1 could not be wiped; if something still uses it, reboot the machine and try again"
	zero_ends "$1" 0 "$(blockdev --getsize64 "$1")"
	partx --delete "$1" 2>/dev/null || true
}

# partition_disk SIZE NEEDS_ROOM replaces all that is on the disk with one
# unfinished partition. A size of 0 is all that there is. Room for an OS is also
# left where it costs little, so that the node can be installed later.
partition_disk() {
	local wanted=$1 needs_room=$2 size sector start=$MIB end
	size=$(blockdev --getsize64 "$disk")
	sector=$(blockdev --getss "$disk")
	# Installing an OS zeroes the end of the disk.
	end=$((size / MIB * MIB - MIB))
	if [[ $needs_room == true ]] || ((size >= 2 * OS_BYTES && OS_BYTES + wanted <= end)); then start=$OS_BYTES; fi
	if ((wanted > 0)); then end=$((start + wanted)); fi

	stop_holders
	wipe_disk "$disk"
	edit_table --wipe always "$disk" <<-TABLE
		label: gpt
		start=$((start / sector)), size=$(((end - start) / sector)), type=0FC63DAF-8483-4772-8E79-3D69D8477DE4, uuid=$partition_uuid, name="$UNFINISHED"
	TABLE

	find_own
	((${#own_disks[@]} == 1)) || die "the new partition was found on ${#own_disks[@]} disks rather than one"
}

# format_part RECORD makes a filesystem that has the record and the running host
# keys from the start, and only then gives the partition its proper name.
format_part() {
	local seed=$RUN/seed key
	rm -rf "$seed"
	install -d -m 700 "$seed/$HOST_KEYS"
	(umask 077 && printf '%s\n' "$1" >"$seed/${RECORD##*/}")
	for key in /etc/ssh/ssh_host_*; do cp -p "$key" "$seed/$HOST_KEYS"; done

	if [[ $part_name != "$UNFINISHED" ]]; then name_part "$UNFINISHED"; fi
	expose_part || die "the kernel does not present $part; reboot the machine and try again"
	wipefs --all --quiet "$part" >&2 || die "$part could not be wiped; reboot the machine and try again"
	zero_ends "$part" 0 "$part_size"
	# The filesystem's own UUID stays random. It seeds the checksums, so what an
	# earlier filesystem left in the unzeroed tables can never pass for current.
	mkfs.ext4 -q -F -b 4096 -m 1 -L "$LABEL" -J size=128 -E nodiscard,lazy_itable_init=1 \
		-d "$seed" "$part" </dev/null >&2
	rm -rf "$seed"
	name_part "$LABEL"
}
