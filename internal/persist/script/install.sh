# Installing the OS, around the persistent partition.

readonly INSTALL_UNIT=liveboot-install.service
readonly INSTALL=$RUN/install
# Live, this is RAM, and it is larger than /run.
readonly IMAGE=/var/tmp/liveboot/flatcar_production_image.bin.bz2

# require_bootable DISK refuses one that Flatcar's image cannot work on.
require_bootable() {
	local sector
	sector=$(blockdev --getss "$1")
	if ((sector != 512)); then
		refuse "$(stable_name "$1") has $sector-byte sectors, and Flatcar's disk image needs 512-byte ones" \
			"Set install_disk to another disk, or set enable_install = false"
	fi
}

# Flatcar finds its partitions by names that are the same in every install, on
# whichever disk has them. Beside another it fails to boot, or takes over that
# one's root. This node's own earlier OS is no matter, as the install removes it.
refuse_other_systems() {
	local disks candidate table node start size name label
	disks=$(all_disks)
	for candidate in $disks; do
		if [[ $(hardware_id "$candidate") == "$(hardware_id "$os_disk")" ]] || is_own_os "$candidate"; then continue; fi
		table=$(partitions_of "$candidate")
		[[ $table ]] || continue
		while read -r node start size _ name; do
			label=$(probe LABEL "$candidate" "$start" "$size")
			if [[ $name == USR-A ]]; then label=$name; fi
			case $label in
			EFI-SYSTEM | USR-A | OEM | ROOT)
				refuse "$(stable_name "$candidate") has $node, labelled $label, which Flatcar on $(stable_name "$os_disk") would take for its own" \
					"Set install_disk to that disk, or wipe or remove it, or set enable_install = false"
				;;
			esac
		done <<<"$table"
	done
}

# choose_os_disk REQUEST sets os_disk, and refuses unless it may be written to.
choose_os_disk() {
	local named allow_wipe abandon strangers disk_setting=install_disk home disk rejected
	named=$(jq -r '.disk // ""' <<<"$1")
	allow_wipe=$(jq '.allow_wipe == true' <<<"$1")
	abandon=$(jq -r '.abandon_cluster // ""' <<<"$1")
	find_own
	((${#own_disks[@]} == 1)) || die "this node's partition is on ${#own_disks[@]} disks rather than one"
	home=$disk
	if [[ $named ]]; then choose_disk "$named" "$OS_BYTES"; fi
	if [[ $(partitions_of "$disk") == *"$partition_uuid"* ]]; then disk=$home; fi
	os_disk=$disk
	require_bootable "$disk"
	refuse_other_systems

	if [[ $disk == "$home" ]] && ((part_start < OS_BYTES)); then
		refuse "$(stable_name "$disk") is too small to have left room for an OS in front of the persistent partition" \
			"Set install_disk to another disk, or set enable_install = false"
	elif is_own_os "$disk"; then
		return
	elif [[ $disk != "$home" ]]; then
		require_consent "$allow_wipe" "$abandon"
		return
	fi
	strangers=$(entries_of "$disk" | jq -r --argjson room "$OS_BYTES" 'map(select(.start < $room).node) | join(", ")')
	if [[ $strangers && $allow_wipe != true ]]; then
		refuse "someone has put $strangers where the OS would go, on $(stable_name "$disk")" \
			"Set allow_wipe = true to erase that, or set install_disk to another disk"
	fi
}

# Reads {disk, allow_wipe, abandon_cluster} from standard input, and writes nothing.
cmd_check_install() {
	require_open
	choose_os_disk "$(cat)"
	echo '{}'
}

# Reads the same, with {url, sha256, ignition, kernel_args}. The work is done in
# a unit, so that it goes on to its end if the connection breaks.
cmd_install() {
	local request
	request=$(jq -c .)
	while [[ $(systemctl show --property LoadState --value "$INSTALL_UNIT") == loaded ]]; do sleep 0.5; done
	install -d -m 700 "$INSTALL"
	printf '%s\n' "$request" >"$INSTALL/request.json"
	if ! systemd-run --quiet --wait --collect --unit "$INSTALL_UNIT" --property "StandardOutput=truncate:$INSTALL/answer" \
		--property "StandardError=truncate:$INSTALL/log" "$0" write-os </dev/null; then
		die "$(tail -n 10 "$INSTALL/log")"
	fi
	cat "$INSTALL/answer"
}

# The image's GPT header says where the image ends.
require_image_fits() {
	local last_sector
	last_sector=$({ bzip2 --decompress --stdout "$IMAGE" || true; } | od --address-radix=n --format=u8 --skip-bytes=544 --read-bytes=8)
	((last_sector > 0 && last_sector < OS_BYTES / 512)) ||
		die "the disk image is damaged, or larger than the $((OS_BYTES / GIB)) GiB that are kept for it; nothing was written"
}

# PXE's arguments do not carry over, so they go where Flatcar's GRUB reads more.
set_kernel_arguments() {
	local oem mounted=$INSTALL/oem
	oem=$(entries_of "$os_disk" | jq -er 'map(select(.name == "OEM"))[0].node')
	mkdir -p "$mounted"
	mountpoint -q "$mounted" || mount "$oem" "$mounted"
	jq -r '.kernel_args | join(" ") | split("$") | join("\\$") | "\nset linux_append=\"$linux_append \(.)\""' <<<"$1" >>"$mounted/grub.cfg"
	umount "$mounted"
}

# write_image REQUEST. The installer replaces the table, and has the kernel read
# it again, so no partition of the disk may be in use.
write_image() {
	local entries='[]' status=0
	find_own
	if [[ $os_disk == "$disk" ]] || is_own_os "$os_disk"; then entries=$(entries_of "$os_disk" | beyond_os); fi
	jq -n --arg hardware_id "$(hardware_id "$os_disk")" --argjson entries "$entries" '{format: 1, $hardware_id, $entries}' >"$PENDING.new"
	sync "$PENDING.new"
	mv -T "$PENDING.new" "$PENDING"
	jq -j .ignition <<<"$1" >"$INSTALL/config.ign"
	umount "$MOUNT"

	disk=$os_disk stop_holders
	if [[ $entries == '[]' ]]; then wipe_disk "$os_disk"; fi
	flatcar-install -d "$os_disk" -f "$IMAGE" -i "$INSTALL/config.ign" >&2 9>&- || status=$?
	# Before any boot, since the root partition grows into whatever is free.
	restore_entries "$os_disk" "$entries"
	find_own
	mount_or_refuse false
	((status == 0)) || die "flatcar-install failed; the persistent partition is unharmed"
}

cmd_write_os() {
	local request problem
	request=$(<"$INSTALL/request.json")
	is_installer || die "only a live boot of a node with enable_install can install"
	require_open
	choose_os_disk "$request"
	# An earlier run may have finished the work after its caller had gone.
	if [[ $(cat "$INSTALL/done" 2>/dev/null) != "$request" ]]; then
		rm -f "$INSTALL/done"
		mkdir -p "${IMAGE%/*}"
		download "$(jq -r .url <<<"$request")" "$(jq -r .sha256 <<<"$request")" "$IMAGE"
		require_image_fits
		write_image "$request"
		rm "$IMAGE"
		expose_all "$os_disk"
		set_kernel_arguments "$request"
		edit_table --disk-id "$os_disk" "$os_uuid"
		remove_systems "$(hardware_id "$os_disk")"
		sync
		printf '%s\n' "$request" >"$INSTALL/done"
	fi
	# Most firmware finds the disk without an entry, and some lets nobody make one.
	if ! problem=$(add_boot_entry "$os_disk" 2>&1); then
		warn "the firmware took no boot entry for the installed OS ($problem). If the machine does not boot from its disk, add one in the firmware's setup"
	fi
	json_strings "${warnings[@]}" | jq '{warnings: .}'
}
