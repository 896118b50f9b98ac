#!/bin/bash
# Finds and mounts this node's partition, and hands over to the agent there. Run
# it with no arguments for its commands.
#
# Bash ignores errexit inside a function whose status is being tested. Such
# functions check each of their own steps; all others rely on errexit.

set -o errexit -o nounset -o pipefail
shopt -s inherit_errexit nullglob
umask 022
export LC_ALL=C PATH=$PATH:/usr/sbin:/sbin

readonly CONFIG=/etc/liveboot/node.json AGENT=/var/liveboot/bin/agent
readonly MOUNT=/persist RUN=/run/liveboot
readonly MIB=$((1 << 20)) GIB=$((1 << 30))

log() { printf '%s\n' "$*" >&2; }

die() {
	log "$*"
	exit 1
}

# Joins the arguments with semicolons.
listed() {
	local text
	printf -v text '%s; ' "$@"
	printf '%s' "${text%; }"
}

# Prints the SHA-256 of standard input.
digest() {
	local line
	line=$(sha256sum) && printf '%s\n' "${line:0:64}"
}

# Sets cluster_id, node_name and partition_uuid from the boot data.
#
# A derived UUID lets a node know its partition from the table alone, so it never
# has to check or mount anyone else's. To change this recipe is to orphan every
# partition there is.
load_identity() {
	local format hash
	read -r format cluster_id node_name < <(jq -r '[.format, .cluster_id, .name] | map(tostring) | join(" ")' "$CONFIG") || format=
	[[ $format == 1 ]] || die "$CONFIG is missing, or not of format 1"
	hash=$(printf 'liveboot persist\n%s\n%s\n' "$cluster_id" "$node_name" | digest)
	partition_uuid=${hash:0:8}-${hash:8:4}-8${hash:13:3}-8${hash:17:3}-${hash:20:12}
}
