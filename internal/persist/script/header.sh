#!/bin/bash
# Keeps this node's identity and data on one partition. Run it with no
# arguments for its commands.
#
# Bash ignores errexit inside a function whose status is being tested. Such
# functions check each of their own steps; all others rely on errexit.

set -o errexit -o nounset -o pipefail
shopt -s inherit_errexit nullglob
umask 022
export LC_ALL=C PATH=$PATH:/usr/sbin:/sbin

readonly REVISION=1
readonly CONFIG=/etc/liveboot/node.json
# A host that runs an OS of its own has a directory in place of the partition.
if [[ -r $CONFIG && $(<"$CONFIG") == *'"hosted":true'* ]]; then
	readonly HOSTED=true MOUNT=/var/lib/liveboot/store
else
	readonly HOSTED=false MOUNT=/persist
fi
readonly RUN=/run/liveboot
readonly MIB=$((1 << 20)) GIB=$((1 << 30))

# The name of the partition and the label of its filesystem.
readonly LABEL=persist
# The partition's name while it is being made or erased. It is what tells an
# interrupted job, which may be done again, from damage, which needs consent.
readonly UNFINISHED=persist-unfinished

# What is kept free for an OS in front of the partition.
readonly OS_BYTES=$((16 * GIB))

# Each is bound to the same path under $MOUNT.
readonly KUBERNETES_DIRS=(
	/etc/kubernetes
	/var/lib/containerd
	/var/lib/etcd
	/var/lib/kubelet
	/var/log/containers
	/var/log/pods
)

warnings=()
# The attribute that a refusal tells the user to set.
disk_setting=persist_disk

log() { printf '%s\n' "$*" >&2; }

warn() {
	log "warning: $*"
	warnings+=("$*")
}

die() {
	log "$*"
	exit 1
}

# refuse FINDING REMEDY ends the script. A refusal is an answer rather than a
# failure, so it goes to standard output. Never call it in a subshell.
refuse() {
	jq -n --arg finding "$1" --arg remedy "$2" '{refused: {$finding, $remedy}}'
	exit 0
}

# Joins the arguments with semicolons.
listed() {
	local text
	printf -v text '%s; ' "$@"
	printf '%s' "${text%; }"
}

json_strings() {
	if (($#)); then printf '%s\0' "$@"; fi | jq -Rs 'split("\u0000") | map(select(. != ""))'
}

# Prints the SHA-256 of standard input.
digest() {
	local line
	line=$(sha256sum) && printf '%s\n' "${line:0:64}"
}

# A command outlives a broken SSH connection, and its retry must wait for it.
lock() {
	mkdir -p "$RUN"
	exec 9>"$RUN/lock"
	flock --wait 900 9 || die "another run of $0 has held $RUN/lock for 15 minutes"
}

unlock() { flock --unlock 9; }
