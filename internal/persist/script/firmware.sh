# The installed OS's entry in a UEFI firmware's boot order. Some firmware boots no
# disk without one. flatcar-install -u would add one more with each install, and
# ahead of the network, from which a node without a BMC is installed again.

readonly BOOT_LABEL='Flatcar (liveboot)'

is_uefi() { [[ -d /sys/firmware/efi ]]; }

# boot_entries PATTERN prints the number of each entry whose label and path match.
boot_entries() { efibootmgr --verbose | sed -En "s/^Boot([0-9A-F]{4})[* ] +($1).*/\1/p"; }

own_boot_entries() { boot_entries "${BOOT_LABEL//[()]/.}"; }

remove_boot_entries() {
	local numbers number
	is_uefi || return 0
	numbers=$(own_boot_entries) || return
	for number in $numbers; do
		efibootmgr --quiet --bootnum "$number" --delete-bootnum || return
	done
}

# add_boot_entry DISK puts it first, but for network entries that lead the order.
add_boot_entry() {
	local loader=bootx64.efi esp own network before number leading='' rest=''
	is_uefi || return 0
	[[ $HOSTTYPE != aarch64 ]] || loader=bootaa64.efi
	esp=$(entries_of "$1" | jq -er 'map(select(.name == "EFI-SYSTEM"))[0].node') || return
	remove_boot_entries || return
	efibootmgr --quiet --create-only --disk "$1" --part "${esp##*[!0-9]}" --label "$BOOT_LABEL" --loader "\\efi\\boot\\$loader" || return
	own=$(own_boot_entries) && [[ $own ]] || return
	# Some firmware hides a port behind a path of its own, and only the label tells.
	network=$(boot_entries '.*(MAC\(|PXE|Pxe|Network|NIC)') || return
	before=$(efibootmgr | sed -n 's/^BootOrder: //p') || return
	for number in ${before//,/ }; do
		[[ $number != "$own" ]] || continue
		if [[ ! $rest && $network == *"$number"* ]]; then leading+=$number,; else rest+=,$number; fi
	done
	efibootmgr --quiet --bootorder "$leading$own$rest"
}
