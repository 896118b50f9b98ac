# Reading disks. Nothing here writes to one.
#
# Tables and signatures come from the disks themselves, as udev's idea of them
# may be stale or missing. Offsets and sizes are in bytes.

# The partition's name, and its name while it is being made or erased. That tells
# an interrupted job, which may be done again, from damage, which needs consent.
readonly LABEL=persist UNFINISHED=persist-unfinished
# What is kept free for an OS in front of the partition.
readonly OS_BYTES=$((16 * GIB))

# Prints each disk or array once, however many paths lead to it.
all_disks() {
	lsblk --json --bytes --output-all | jq -r "$(devices_jq)"' devices | searchable | .[].path'
}

# partitions_of DISK prints a line for each: NODE START SIZE UUID NAME.
partitions_of() {
	local table
	table=$(sfdisk --json "$1" 2>/dev/null) || return 0
	jq -r '.partitiontable | (.sectorsize // 512) as $sector | .partitions[]?
		| [.node, .start * $sector, .size * $sector, (.uuid // "-" | ascii_downcase), .name // ""]
		| @tsv' <<<"$table"
}

# Sets own_disks to the disks that have this node's partition, and disk, part,
# part_start, part_size and part_name to describe the last of them.
find_own() {
	local disks candidate table node start size uuid name
	own_disks=() disk='' part='' part_start=0 part_size=0 part_name=''
	disks=$(all_disks)
	for candidate in $disks; do
		table=$(partitions_of "$candidate")
		while read -r node start size uuid name; do
			[[ $uuid == "$partition_uuid" ]] || continue
			own_disks+=("$candidate")
			disk=$candidate part=$node part_start=$start part_size=$size part_name=$name
		done <<<"$table"
	done
}

part_number() { printf '%s' "${part##*[!0-9]}"; }

# stable_name DISK prints a name that will still be right after a reboot.
stable_name() {
	local link
	for link in /dev/disk/by-id/*; do
		# These two kinds name what is on a disk rather than the disk.
		if [[ $link != */lvm-pv-* && $link != */md-* && $link -ef $1 ]]; then
			printf '%s' "$link"
			return
		fi
	done
	printf '%s' "$1"
}

# Succeeds if the device $part covers just what the table says. One left over
# from an earlier table has the same name and other bounds.
part_is_current() {
	local numbers sys
	[[ -b $part ]] && numbers=$(stat -L -c '%t %T' "$part") || return
	sys=/sys/dev/block/$((16#${numbers% *})):$((16#${numbers#* }))
	[[ $(cat "$sys/start" 2>/dev/null) == "$((part_start / 512))" &&
		$(cat "$sys/size" 2>/dev/null) == "$((part_size / 512))" ]]
}

settle() { udevadm settle --timeout=30 || true; }

# Makes the kernel present $part. udev rereads a table that was written to, so
# the device may come and go, and partx may find its work already done.
expose_part() {
	local try
	settle
	for try in {1..20}; do
		if part_is_current; then return; fi
		if ((try % 5 == 1)); then
			partx --delete --nr "$(part_number)" "$disk" 2>/dev/null || true
			partx --add --nr "$(part_number)" "$disk" 2>/dev/null || true
		else
			sleep 0.5
		fi
		settle
	done
	part_is_current
}

# read_file DISK START PATH prints a file of the filesystem there. debugfs only
# reads, whereas even a mount with ro,noload clears orphaned inodes.
read_file() { debugfs -c -R "cat $3" "$1?offset=$2" 2>/dev/null; }
