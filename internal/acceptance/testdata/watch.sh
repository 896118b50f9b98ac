#!/usr/bin/env bash
# Until the file "enough" appears, notes how many etcd members are healthy, and
# which writes the API has acknowledged: watch.sh CONTROLLER...
set -uo pipefail
truncate --size 0 doubts healthy acknowledged

health() { curl --silent --show-error --max-time 5 --connect-timeout 1 --cacert etcd.pem --cert etcd.pem "https://$1:2379/health" 2>&1; }

# A read that is under way as the lead is handed over fails on a healthy member too.
ask() {
	local answer
	answer=$(health "$1")
	if [[ $answer == *"leader changed"* ]]; then
		echo "$(date +%T) asked $1 again after $answer" >>doubts
		answer=$(health "$1")
	fi
	echo "$answer"
}

while [[ ! -e enough ]]; do
	answers=$(for member; do
		echo "$member $(ask "$member")" &
	done)
	count=$(grep -c '"health":"true"' <<<"$answers")
	echo "$count" >>healthy
	if ((count < 2)); then echo "$(date +%T) $answers" >>doubts; fi
	sleep 0.2
done &

for ((i = 0; ; i++)); do
	[[ ! -e enough ]] || break
	kubectl --request-timeout=3s create configmap "write-$$-$i" -o name >>acknowledged 2>/dev/null
	sleep 1
done
wait
