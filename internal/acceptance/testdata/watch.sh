#!/usr/bin/env bash
# Until the file "enough" appears, notes how many etcd members are healthy, and
# which writes the API has acknowledged: watch.sh CONTROLLER...
set -uo pipefail

while [[ ! -e enough ]]; do
	for member; do
		curl --silent --max-time 5 --connect-timeout 1 --cacert etcd.pem --cert etcd.pem "https://$member:2379/health" &
	done | grep -o '"health":"true"' | wc -l >>healthy
	sleep 0.2
done &

for ((i = 0; ; i++)); do
	[[ ! -e enough ]] || break
	kubectl --request-timeout=3s create configmap "write-$i" -o name >>acknowledged 2>/dev/null
	sleep 1
done
wait
