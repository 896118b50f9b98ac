#!/bin/bash
# What a controller does to last. Each command can be cut short and run again.
#
#   upkeep renew                       renew the certificates, if any expires within 60 days
#   upkeep snapshot KIND KEEP [EVERY]  save /persist/snapshots/KIND-TIME.db, and keep the latest KEEP,
#                                      or as far back as KEEP would reach at one EVERY 90m or 6h
#   upkeep timers                      start the timers anew, after their units have changed
set -euo pipefail
shopt -s nullglob inherit_errexit
umask 077

etc=/etc/kubernetes
config=/etc/liveboot/kubeadm.yaml
kubelet_credential=/var/lib/kubelet/pki/kubelet-client-current.pem
snapshots=/persist/snapshots
certificates=(pki/{apiserver{,-etcd-client,-kubelet-client},front-proxy-client,etcd/{server,peer,healthcheck-client}})
kubeconfigs=({admin,controller-manager,scheduler}.conf)

# embedded FIELD prints a certificate or a key of the kubeconfig on standard input.
embedded() { sed -n "s/^ *client-$1-data: //p" | base64 --decode; }

# lasts DAYS tests the certificate on standard input.
lasts() { openssl x509 -noout -checkend $(($1 * 86400)) &>/dev/null; }

is_due() {
	local name
	for name in "${certificates[@]}"; do
		lasts 60 <"$etc/$name.crt" || return 0
	done
	for name in "${kubeconfigs[@]}"; do
		embedded certificate <"$etc/$name" | lasts 60 || return 0
	done
	return 1
}

# kubeadm overwrites files in place, so it is given copies. A certificate is moved
# after its key, and so stays due for as long as the two do not match.
renew_control_plane() {
	local new=$etc/.liveboot-renewal name
	rm -rf "$new"
	mkdir "$new"
	cp -a "$etc"/pki "$etc"/*.conf "$new"
	# shellcheck disable=SC2016 # The inner shell expands them.
	unshare --mount sh -ec 'mount --bind "$1" "$2" && kubeadm certs renew all --config "$3"' sh "$new" "$etc" "$config"
	sync --file-system "$new"
	for name in "${certificates[@]}"; do
		mv "$new/$name.key" "$etc/$name.key"
		mv "$new/$name.crt" "$etc/$name.crt"
	done
	# The others are the user's, and may have changed meanwhile.
	for name in "${kubeconfigs[@]}" super-admin.conf; do
		if [[ -e $new/$name ]]; then mv "$new/$name" "$etc"; fi
	done
	rm -rf "$new"
	sync --file-system "$etc"
}

# A kubelet without a credential exits, and so never starts the API server that
# could give it one.
issue_kubelet_credential() {
	local name kubeconfig new
	name=$(jq -r .name /etc/liveboot/node.json)
	new=${kubelet_credential%current.pem}$(date +%F-%H-%M-%S).pem
	kubeconfig=$(kubeadm kubeconfig user --config "$config" --org system:nodes --client-name "system:node:$name")
	embedded certificate <<<"$kubeconfig" >"$new"
	embedded key <<<"$kubeconfig" >>"$new"
	sync "$new"
	ln -sfT "$new" "$kubelet_credential"
}

cmd_renew() {
	local pending=/run/liveboot/restart-control-plane
	# kubeadm's other tasks hold this too.
	exec 9>/run/liveboot/kubeadm.lock
	flock 9
	if ! lasts 0 <"$kubelet_credential"; then
		touch "$pending"
		issue_kubelet_credential
	fi
	if is_due; then
		touch "$pending"
		renew_control_plane
	fi
	[[ -e $pending ]] || return 0
	# etcd reads its certificates for each connection, so it stays up. A fresh
	# kubelet starts the others without the delay that their crashes have earned.
	pkill --signal KILL --full '^kube-(apiserver|controller-manager|scheduler) ' || true
	systemctl restart kubelet.service
	rm "$pending"
}

# prune KIND KEEP [EVERY] leaves KEEP snapshots. Boots and updates take extra ones,
# and then it leaves one more, so that the oldest need not go before its time.
prune() {
	local keep=$2 every=${3:-0m} files times=() file stamp gap drop
	files=("$snapshots/$1"-????????T??????Z.db)
	((${#files[@]} > keep)) || return 0
	for file in "${files[@]}"; do
		stamp=${file##*-}
		times+=("$(date -u +%s -d "${stamp:0:8} ${stamp:9:2}:${stamp:11:2}:${stamp:13:2}")")
	done
	# The least that lies between two on schedule, as a timer is not exact.
	if [[ $every == *h ]]; then gap=$((${every%h} * 3600 - 30)); else gap=$((${every%m} * 60 - 30)); fi
	while ((${#files[@]} > keep)); do
		if ((times[-1] - times[1] >= (keep - 1) * gap)); then
			drop=0
		elif ((${#files[@]} > keep + 1)); then
			# So many in so short a time: one that is not the latest came early.
			for ((drop = 1; times[drop] - times[drop - 1] >= gap; drop++)); do :; done
		else
			return 0
		fi
		rm "${files[drop]}"
		files=("${files[@]:0:drop}" "${files[@]:drop+1}")
		times=("${times[@]:0:drop}" "${times[@]:drop+1}")
	done
}

cmd_snapshot() {
	local kind=$1 pki=$etc/pki/etcd needed free
	mkdir -p "$snapshots"
	exec 9>/run/liveboot/snapshot.lock
	flock 9
	rm -f "$snapshots"/*.part
	# A full partition would stop etcd itself.
	needed=$((2 * $(stat -c %s /var/lib/etcd/member/snap/db) + (1 << 30)))
	free=$(df --block-size=1 --output=avail "$snapshots" | tail -n 1)
	if ((free < needed)); then
		echo "the persistent partition has $((free >> 20)) MiB free, and a snapshot asks for $((needed >> 20)); remove some from $snapshots" >&2
		return 1
	fi
	ETCDCTL_API=3 etcdctl --endpoints https://localhost:2379 --cacert "$pki/ca.crt" --cert "$pki/healthcheck-client.crt" \
		--key "$pki/healthcheck-client.key" --command-timeout 10m snapshot save "$snapshots/$kind-$(date -u +%Y%m%dT%H%M%SZ).db"
	prune "$@"
}

cmd_timers() {
	local timer
	systemctl daemon-reload
	for timer in liveboot-{renew,snapshot}.timer; do
		if [[ -e /etc/systemd/system/$timer ]]; then
			systemctl restart "$timer"
		elif systemctl --quiet is-active "$timer"; then
			systemctl stop "$timer"
		fi
	done
}

case ${1:-}:$# in
renew:1 | snapshot:[34] | timers:1) "cmd_$1" "${@:2}" ;;
*)
	sed -n 's/^#   //p' "$0" >&2
	exit 2
	;;
esac
