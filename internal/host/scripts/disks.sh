#!/bin/bash
# Prints a line for each stable name, DEVICE LINK, then a NUL, then lsblk's listing.
set -euo pipefail
shopt -s nullglob
for link in /dev/disk/by-{id,path}/*; do
	echo "$(readlink -f "$link") $link"
done
printf '\0'
lsblk --json --bytes --output-all
