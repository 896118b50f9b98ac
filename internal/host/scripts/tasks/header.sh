#!/bin/bash
# kubeadm's tasks, each of which can be cut short and run again: SCRIPT TASK CONFIG
set -euo pipefail
shopt -s nullglob
config=$2
etc=/etc/kubernetes
# Exists once init or join has run to its end.
done_flag=$etc/.liveboot-bootstrapped
etcd_dir=/var/lib/etcd
# Where etcd's data is made, before it is moved into place.
new_etcd_dir=$etcd_dir/.liveboot-new

phase() { kubeadm init phase "$@" --config "$config"; }

# waiving CHECKS COMMAND... has kubeadm pass over these checks, and those that the
# configuration names. It refuses "all" beside any other.
waiving() {
	local checks
	checks=$(sed -n '/^  ignorePreflightErrors:/,/^  [^-]/s/^  - //p' "$config" | tr -d "\"'" | paste -sd,)
	if [[ ,${checks,,}, == *,all,* ]]; then checks=all; else checks+=${1:+,$1}; fi
	"${@:2}" --ignore-preflight-errors="$checks"
}

# etcd_image CONFIG
etcd_image() { kubeadm config images list --config "$1" | grep /etcd:; }

# These print where a controller listens, in the form that a URL takes.
own_host() {
	local address
	address=$(sed -n 's/^ *advertiseAddress: //p' "$config" | tr -d "\"'")
	if [[ $address == *:* ]]; then echo "[$address]"; else echo "$address"; fi
}
own_port() { sed -n 's/^ *bindPort: //p' "$config"; }
own_peer_url() { echo "https://$(own_host):2380"; }
own_name() { jq -r .name /etc/liveboot/node.json; }

# etcd goes by its log. It makes the rest even when it then refuses to start.
etcd_has_data() {
	local logs=("$etcd_dir"/member/wal/*.wal)
	((${#logs[@]}))
}
