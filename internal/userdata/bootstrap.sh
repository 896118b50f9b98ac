#!/bin/bash
# Makes this machine a node, once, by /etc/liveboot/bootstrap.yaml.
set -euo pipefail
dir=/etc/liveboot
[[ -e $dir/bootstrap.yaml ]] || exit 0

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
	kubeadm init --config "$dir/bootstrap.yaml" --skip-token-print
else
	kubeadm join --config "$dir/bootstrap.yaml"
fi
rm "$dir/bootstrap.yaml"
