#!/bin/bash
# Prints who this machine is, as JSON: identify.sh LIVEBOOT_SCRIPT
set -euo pipefail
liveboot=false
if [[ -x $1 ]]; then liveboot=true; fi
links=$(ip -json address)
printf '{"boot_id": "%s", "system_uuid": "%s", "liveboot": %s, "time": %s, "links": %s}\n' \
	"$(</proc/sys/kernel/random/boot_id)" \
	"$(cat /sys/class/dmi/id/product_uuid 2>/dev/null)" \
	"$liveboot" \
	"$(date +%s)" \
	"$links"
