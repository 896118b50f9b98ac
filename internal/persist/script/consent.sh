# Deciding whether $disk may be erased. Nothing here writes to it.

# query_disk FILTER runs a filter over the device $disk.
query_disk() { query_devices ".[] | select(.path == \$disk) | $1" --arg disk "$disk"; }

refuse_if_mounted() {
	local mounts
	mounts=$(query_disk '[., descendants | "\(.path) on \(.mounts[])"] | unique | join(", ")')
	if [[ $mounts ]]; then
		refuse "$disk is in use, with $mounts" \
			"Unmount it, or set $disk_setting to another disk; no consent covers a mounted disk"
	fi
}

# Prints a line for each signature on the disk as a whole, but for that of a
# table which partitions_of can read.
whole_disk_signatures() {
	local readable=true
	sfdisk --json "$disk" &>/dev/null || readable=false
	wipefs --no-act --json "$disk" | jq -r --argjson readable "$readable" '
		[.signatures[]?
			| select($readable and (.type | IN("gpt", "PMBR", "dos")) | not)
			| "a signature of type \(.type)" + (if .label then " labelled \(.label | tojson)" else "" end)]
		| unique[]'
}

# Sorts what the disk holds into foreign, which allow_wipe covers, and members,
# the partitions of joined nodes that abandon_cluster does not name.
survey() {
	local abandon=$1 lines table node start size type label owner joined id name
	foreign=() members=() member_cluster=''

	lines=$(
		whole_disk_signatures
		query_disk '[descendants | select(.type != "part") | "the active \(.type) device \(.name)"] | unique[]'
	)
	if [[ $lines ]]; then mapfile -t foreign <<<"$lines"; fi

	table=$(partitions_of "$disk")
	# Another node's partition may have lost its entry to an interrupted install.
	if [[ $table != *$'\t'"$OS_BYTES"$'\t'* && $(pending_on "$disk") ]]; then
		table+="${table:+$'\n'}$disk@$((OS_BYTES / GIB))GiB $OS_BYTES 0"
	fi
	[[ $table ]] || return 0
	while read -r node start size _; do
		owner=$(owner_of "$disk" "$start")
		read -r joined id name <<<"$owner"
		if [[ ! $owner ]]; then
			type=$(probe TYPE "$disk" "$start" "$size")
			label=$(probe LABEL "$disk" "$start" "$size")
			foreign+=("partition $node ($((size / MIB)) MiB${type:+, $type}${label:+, labelled \"$label\"})")
		elif [[ $joined != true ]]; then
			foreign+=("partition $node of node $name, which never joined cluster $id")
		elif [[ $id != "$abandon" ]]; then
			members+=("partition $node of node $name, which joined cluster $id")
			member_cluster=$id
		fi
	done <<<"$table"
}

# require_consent ALLOW_WIPE ABANDON_CLUSTER returns only if they cover all
# that the disk holds.
require_consent() {
	local allow_wipe=$1 abandon=$2 name settings
	refuse_if_mounted
	survey "$abandon"
	name=$(stable_name "$disk")

	if ((${#members[@]})); then
		settings="abandon_cluster = \"$member_cluster\""
		if ((${#foreign[@]})); then settings+=" and allow_wipe = true"; fi
		if [[ $member_cluster == "$cluster_id" ]]; then
			refuse "$name holds $(listed "${members[@]}" "${foreign[@]}")" \
				"That is another node of this same cluster, so check this node's name and mac. If the other is gone for good, set $settings to erase the disk"
		fi
		refuse "$name holds $(listed "${members[@]}" "${foreign[@]}")" \
			"If Terraform's state was lost, import the cluster. If that cluster no longer needs it, set $settings to erase the disk; or set $disk_setting to another disk"
	fi
	if ((${#foreign[@]})) && [[ $allow_wipe != true ]]; then
		refuse "$name holds $(listed "${foreign[@]}")" \
			"Set allow_wipe = true to erase the whole disk, or set $disk_setting to another disk"
	fi
}
