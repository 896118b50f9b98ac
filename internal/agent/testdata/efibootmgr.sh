#!/bin/bash
# Plays efibootmgr, with a file for each entry in /sys/firmware/efi, and one for the order.
set -o errexit -o nounset
shopt -s nullglob
cd /sys/firmware/efi
[[ $* != --quiet* || ! -e full ]] || { echo 'No space left on device' >&2 && exit 5; }
case $* in
'' | --verbose)
	echo "BootOrder: $(<order)"
	for entry in Boot*; do echo "$entry* $(<"$entry")"; done
	;;
'--quiet --bootorder '*) echo "$3" >order ;;
'--quiet --bootnum '*' --delete-bootnum')
	rm "Boot$3"
	sed -i -E "s/,$3|$3,?//" order
	;;
'--quiet --create-only --disk '*)
	for entry in Boot000{0..9}; do [[ -e $entry ]] || break; done
	printf '%s\tHD(%s,%s)/File(%s)\n' "$8" "$4" "$6" "${10}" >"$entry"
	;;
*) exit 2 ;;
esac
