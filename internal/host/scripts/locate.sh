#!/bin/bash
# Reads paths, each ended by a NUL. For each it prints three fields, ended likewise:
# the path with no links in it, whether it exists, and whether a reimage would lose it.
set -euo pipefail

# Of mounts that lie on top of each other, the last is the one in use.
mount_of() { findmnt --noheadings --raw --output MAJ:MIN,FSTYPE,VFS-OPTIONS,SOURCE --target "$1" | tail -n 1; }

mount=$(mount_of /)
root_device=${mount%% *}
while IFS= read -r -d '' given; do
	IFS= read -r -d '' path < <(realpath --zero --canonicalize-missing -- "$given")
	exists=false on_root=false nearest=$path
	if [[ -e $path ]]; then exists=true; fi
	until [[ -e $nearest/ || -e $nearest ]]; do nearest=${nearest%/*}; done
	mount=$(mount_of "${nearest:-/}")
	read -r device type options source <<<"$mount"
	if [[ $exists == true && ! -d $path && ! -f $path ]]; then
		: # A device, a socket or a pipe has no data in the filesystem.
	elif [[ $device == "$root_device" || $type =~ ^(tmpfs|ramfs)$ || $source =~ ^/dev/z?ram ]]; then
		on_root=true
	elif [[ $type == overlay && $options == rw* ]]; then
		# Flatcar's /etc is one, and writes to the root filesystem.
		on_root=true
	fi
	printf '%s\0' "$path" "$exists" "$on_root"
done
