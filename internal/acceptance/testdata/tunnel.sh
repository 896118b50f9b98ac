#!/bin/bash
# Stands in for "tailscale up": checks a key, and brings up a second interface.
# The test replaces SUM with the right key's.
if [[ $(sha256sum <"$SECRETS/key") != SUM* ]]; then
	echo "the tunnel refused $(<"$SECRETS/key")"
	exit 3
fi
cat /proc/[0-9]*/cmdline /proc/self/environ >/root/command-lines 2>/dev/null || true
ip link show tunnel0 &>/dev/null || ip link add tunnel0 up type bridge
ip address replace 10.77.0.50/32 dev tunnel0
