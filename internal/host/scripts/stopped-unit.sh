#!/bin/bash
# Describes the first of a node's units that does not stay up, with the end of its
# log. Prints nothing while they run, or wait for their first start.
set -euo pipefail
IFS=. read -r uptime _ </proc/uptime
for unit in containerd.service kubelet.service; do
	show() { systemctl show --property "$1" --value "$unit"; }
	started=$(($(show ExecMainStartTimestampMonotonic) / 1000000))
	# One that fails soon after each start may be running just now.
	if [[ $(show ActiveState) == active ]] && ((uptime - started >= 10)); then continue; fi
	if [[ $(show Job) && $(show Result) == success && $started == 0 ]]; then exit; fi
	echo "$unit does not stay up. It is $(show LoadState) and $(show ActiveState), and its log ends:"
	journalctl --boot --unit "$unit" --lines 8 --no-pager --quiet --output cat | cut -c 1-500
	exit
done
