#!/bin/bash
# Runs a script in the unit liveboot-kubeadm, and waits for it:
# run-unit.sh SCRIPT TASK <CONFIG
set -euo pipefail
umask 077
unit=liveboot-kubeadm.service
dir=/run/liveboot-kubeadm

while [[ $(systemctl show --property LoadState --value "$unit") == loaded ]]; do
	sleep 0.2
done
mkdir -p "$dir"
cat >"$dir/config.yaml"
# Left to systemd, the log would be truncated again for ExecStopPost.
: >"$dir/log"
printf '%s' "$1" >"$dir/task.sh"

if systemd-run --quiet --wait --collect --unit "$unit" \
	--property "StandardOutput=append:$dir/log" \
	--property "ExecStopPost=/usr/bin/rm -f $dir/config.yaml" \
	/bin/bash "$dir/task.sh" "$2" "$dir/config.yaml" </dev/null; then
	cat "$dir/log"
else
	# kubeadm may quote a token, which must not reach Terraform's output.
	tail -n 15 "$dir/log" | sed -E 's/\b([a-z0-9]{6})\.[a-z0-9]{16}\b/\1.REDACTED/g' >&2
	echo "The whole output is on the machine, in $dir/log" >&2
	exit 1
fi
