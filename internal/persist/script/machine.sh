# Who this machine is.

# Sets cluster_id, node_name and partition_uuid from the boot data.
load_identity() {
	local hash
	[[ $(jq .format "$CONFIG") == 1 ]] || die "$CONFIG is missing, or not of format 1"
	cluster_id=$(jq -er .cluster_id "$CONFIG")
	node_name=$(jq -er .name "$CONFIG")

	# A derived UUID lets a node know its partition from the table alone, so it
	# never has to check or mount anyone else's. To change this recipe is to
	# orphan every partition there is.
	hash=$(printf 'liveboot persist\n%s\n%s\n' "$cluster_id" "$node_name" | digest)
	partition_uuid=${hash:0:8}-${hash:8:4}-8${hash:13:3}-8${hash:17:3}-${hash:20:12}
}

# A bond lends its members one address, and permaddr is then their own.
network_facts() {
	ip -json address | jq '{
		macs: [.[] | select(.link_type == "ether") | .address, .permaddr // empty] | unique,
		addresses: [.[].addr_info[]? | select(.scope == "global") | .local]
	}'
}

machine_facts() {
	local live=false uptime uuid
	if [[ -e /usr/.noupdate ]]; then live=true; fi
	read -r uptime _ </proc/uptime
	uuid=$(cat /sys/class/dmi/id/product_uuid 2>/dev/null) || uuid=
	network_facts | jq --arg boot_id "$(</proc/sys/kernel/random/boot_id)" --arg system_uuid "${uuid,,}" \
		--argjson live "$live" --argjson uptime_seconds "$uptime" \
		'. + {$boot_id, $system_uuid, $live, $uptime_seconds}'
}
