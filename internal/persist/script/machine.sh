# Who this machine is.

# Maps each persisted directory to its place on the partition.
declare -A bound

# Sets cluster_id, node_name, installs, bound and the UUIDs from the boot data.
load_identity() {
	local format paths dir
	read -r format cluster_id node_name installs paths < <(
		jq -r '[.format, .cluster_id, .name, .install == true, .paths[]?] | map(tostring) | join(" ")' "$CONFIG"
	) || format=
	[[ $format == 1 ]] || die "$CONFIG is missing, or not of format 1"
	for dir in "${KUBERNETES_DIRS[@]}"; do bound[$dir]=$MOUNT$dir; done
	for dir in $paths; do bound[$dir]=$MOUNT/paths$dir; done
	partition_uuid=$(derived_uuid persist)
	os_uuid=$(derived_uuid os)
}

# A derived UUID lets a node know its partition and its OS's disk from the table
# alone, so it never has to check or mount anyone else's. To change this recipe
# is to orphan every partition there is.
derived_uuid() {
	local hash
	hash=$(printf 'liveboot %s\n%s\n%s\n' "$1" "$cluster_id" "$node_name" | digest)
	printf '%s' "${hash:0:8}-${hash:8:4}-8${hash:13:3}-8${hash:17:3}-${hash:20:12}"
}

is_live() { [[ -e /usr/.noupdate ]]; }
is_installer() { [[ $installs == true ]] && is_live; }

# A bond lends its members one address, and permaddr is then their own.
network_facts() {
	ip -json address | jq '{
		macs: [.[] | select(.link_type == "ether") | .address, .permaddr // empty] | unique,
		addresses: [.[].addr_info[]? | select(.scope == "global") | .local]
	}'
}

machine_facts() {
	local live=false uptime uuid
	if is_live; then live=true; fi
	read -r uptime _ </proc/uptime
	uuid=$(cat /sys/class/dmi/id/product_uuid 2>/dev/null) || uuid=
	network_facts | jq --arg boot_id "$(</proc/sys/kernel/random/boot_id)" --arg system_uuid "${uuid,,}" \
		--argjson live "$live" --argjson uptime_seconds "$uptime" \
		'. + {$boot_id, $system_uuid, $live, $uptime_seconds}'
}
