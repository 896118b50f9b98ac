#!/bin/bash
# Plays each program that it is installed as.
set -o errexit -o nounset -o pipefail
shopt -s nullglob
name=${0##*/}
real() { PATH=${PATH#/stand-ins:} "$name" "$@"; }
mapfile -t disks </test/disks

case $name in
lsblk)
	# Only the test's loop devices, as disks, and as /test/listing.jq amends them.
	[[ $* == '--json --bytes --output-all' ]]
	real "$@" "${disks[@]}" | jq ".blockdevices[] |= . + {type: \"disk\", serial: \"S-\(.kname)\"}
		| $(cat /test/listing.jq 2>/dev/null || echo .)"
	;;
udevadm)
	for disk in "${disks[@]}"; do
		rm -f "$disk"p*
		for part in /sys/class/block/"${disk##*/}"p*; do
			IFS=: read -r major minor <"$part/dev"
			mknod "/dev/${part##*/}" b "$major" "$minor"
		done
	done
	;;
systemd-run)
	while [[ $1 != -- ]]; do
		if [[ $1 == StandardOutput=* ]]; then exec &>>"${1#*:}"; fi
		shift
	done
	exec "${@:2}"
	;;
wipefs | dd | sfdisk | mkfs.ext4 | mkfs.xfs | cp)
	# The real one. The whole agent is killed after as many writes as
	# /test/writes-left says.
	real "$@"
	if [[ -e /test/writes-left && $* != *--json* ]]; then
		left=$(($(</test/writes-left) - 1))
		echo "$left" >/test/writes-left
		if ((left == 0)); then
			rm /test/writes-left
			kill -KILL 0
		fi
	fi
	;;
*) echo "$name $*" >>/test/calls ;;
esac
