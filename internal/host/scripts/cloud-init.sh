#!/bin/bash
# Waits for cloud-init, if the machine has it, and prints errors that it got past.
set -euo pipefail
command -v cloud-init >/dev/null || exit 0
status=0
report=$(cloud-init status --wait --long 2>&1) || status=$?
case $status in
0) ;;
2) sed -n '/^recoverable_errors/,$p' <<<"$report" ;;
*)
	{
		echo "cloud-init failed:"
		sed -n '/^\(errors\|detail\)/,$p' <<<"$report"
		echo "The end of /var/log/cloud-init-output.log:"
		tail -n 20 /var/log/cloud-init-output.log
	} >&2
	exit 1
	;;
esac
