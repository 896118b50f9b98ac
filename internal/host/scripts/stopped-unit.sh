#!/bin/bash
# Describes the first of a node's units that does not stay up, with the end of its
# log. Prints nothing while they run, or wait for their first start.
set -euo pipefail
export TZ=UTC
for unit in containerd.service kubelet.service; do
	show() { systemctl show --property "$1" --value "$unit"; }
	started=$(date --date "$(show ExecMainStartTimestamp)" +%s 2>/dev/null) || started=0
	# One that fails soon after each start may be running just now.
	if [[ $(show ActiveState) == active ]] && (($(date +%s) - started >= 10)); then continue; fi
	if [[ $(show Job) && $(show Result) == success && $(show ExecMainStartTimestampMonotonic) == 0 ]]; then exit; fi
	echo "$unit does not stay up. It is $(show LoadState) and $(show ActiveState), and its log ends:"
	journalctl --boot --unit "$unit" --lines 8 --no-pager --quiet --output cat | cut -c 1-500
	exit
done
