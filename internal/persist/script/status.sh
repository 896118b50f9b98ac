# Describing the node. This takes no lock and writes nothing.

changed_files() {
	local path changed=()
	load_declared
	for path in "${!declared[@]}"; do
		is_installed "$path" || changed+=("$path")
	done
	json_strings "${changed[@]}" | jq '{changed_files: sort}'
}

changed_generated() {
	local generated sha256 path changed=()
	generated=$(jq -r '.generated // {} | to_entries[] | "\(.value) \(.key)"' "$RECORD")
	while read -r sha256 path; do
		if [[ $path && ! (-f $path && $(exec sha256sum <"$path") == "$sha256  -") ]]; then changed+=("$path"); fi
	done <<<"$generated"
	json_strings "${changed[@]}" | jq '{changed_generated: sort}'
}

# certificates_in FILE... prints those of PEM files and of kubeconfigs, and no key.
certificates_in() {
	local file present=()
	for file; do
		if [[ -f $file ]]; then present+=("$file"); fi
	done
	sed -n '/^-----BEGIN CERTIFICATE/,/^-----END CERTIFICATE/p' /dev/null "${present[@]}"
	sed -n 's/^ *client-certificate-data: //p' /dev/null "${present[@]}" | base64 --decode || true
}

certificates() {
	local etc=/etc/kubernetes
	jq -n --arg kubelet "$(certificates_in /var/lib/kubelet/pki/kubelet-client-current.pem)" \
		--arg control_plane "$(certificates_in "$etc"/{admin,controller-manager,scheduler}.conf \
			"$etc"/pki/{apiserver{,-etcd-client,-kubelet-client},front-proxy-client,etcd/{server,peer,healthcheck-client}}.crt)" \
		'{certificates: {$kubelet, $control_plane}}'
}

# Prints objects to be merged, the later over the earlier.
partition_facts() {
	if $HOSTED; then
		[[ -e $RECORD ]] || { echo '{"state": "absent", "detail": "the host has no record"}' && return; }
		echo '{"state": "open"}'
		content_facts
	elif [[ ! -e $VERDICT ]]; then
		echo '{"state": "unusable", "detail": "liveboot-persist.service has not run"}'
	elif ! is_open; then
		jq 'if .state == "open" then . + {state: "unusable", detail: "the partition is not fully mounted"} else . end' "$VERDICT"
	else
		cat "$VERDICT"
		content_facts
	fi
}

content_facts() {
	if ! is_own_record <"$RECORD"; then
		echo '{"state": "unusable", "detail": "the record can no longer be read, or is not that of this node"}'
		return
	fi
	jq '{record: .}' "$RECORD"
	changed_files
	changed_generated
	certificates
	if [[ -s $RUN/puppet.json ]]; then jq '{puppet: .}' "$RUN/puppet.json"; fi
	stored_extensions | jq -Rn '{extensions: [inputs | split(" ") | {key: .[0], value: .[1]}] | from_entries}'
}

cmd_status() {
	{
		machine_facts
		jq --argjson revision "$REVISION" '{config: ., $revision}' "$CONFIG"
		partition_facts
	} | jq --slurp add
}
