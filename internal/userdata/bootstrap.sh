#!/bin/bash
# Makes this machine a node, once, by /etc/liveboot/bootstrap.yaml.
set -euo pipefail
dir=/etc/liveboot
pki=/etc/kubernetes/pki
[[ -e $dir/bootstrap.yaml ]] || exit 0

# write_keys stores the keys that encrypt Secrets.
write_keys() {
	mkdir -p "$pki"
	(umask 077 && printf '%s\n' "$1" >"$pki/apiserver-encryption.yaml")
	sync "$pki/apiserver-encryption.yaml"
}

if [[ -e /etc/kubernetes/kubelet.conf ]]; then
	echo "kubeadm has run on this machine before, and may not have finished. Run kubeadm reset, and then $0." >&2
	exit 1
elif [[ -e $dir/api-servers ]]; then
	# A machine that is made again from the same data must not start a second cluster.
	while read -r server; do
		if curl --silent --insecure --noproxy '*' --max-time 5 --output /dev/null "https://$server/livez"; then
			echo "An API server answers at $server, so the cluster has been started. Give this machine data for the role controller." >&2
			exit 1
		fi
	done <"$dir/api-servers"
	if [[ -e $dir/keys.blank && ! -s $pki/apiserver-encryption.yaml ]]; then
		keys=$(<"$dir/keys.blank")
		key=$(head -c 32 /dev/urandom | base64)
		write_keys "${keys/@KEY@/$key}"
	fi
	kubeadm init --config "$dir/bootstrap.yaml" --skip-token-print
else
	if [[ -e $dir/keys.sealed ]]; then
		kubeadm join phase control-plane-prepare download-certs --config "$dir/bootstrap.yaml"
		keys=$(sha256sum <"$pki/ca.key" | cut -c -64 | openssl enc -d -aes-256-cbc -pbkdf2 -base64 -A -pass stdin -in "$dir/keys.sealed")
		write_keys "$keys"
	fi
	kubeadm join --config "$dir/bootstrap.yaml"
fi
rm "$dir/bootstrap.yaml"
