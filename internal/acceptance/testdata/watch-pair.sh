#!/usr/bin/env bash
# Until the file "enough" appears, asks the endpoint each second how many of the
# pair's pods are ready, and notes the time and the number of each answer.
set -uo pipefail

while [[ ! -e enough ]]; do
	if pods=$(kubectl --request-timeout=3s get pods --selector app=pair --output json 2>/dev/null); then
		echo "$SECONDS $(jq '[.items[] | select((.metadata.deletionTimestamp | not) and .status.containerStatuses[0].ready)] | length' <<<"$pods")"
	fi
	sleep 1
done >answers
