#!/bin/bash
# Replaces a file with standard input: write-file.sh PATH MODE SIZE
set -euo pipefail
mkdir -p "${1%/*}"
new=$(mktemp "${1%/*}/.liveboot-XXXXXX")
trap 'rm -f "$new"' EXIT
cat >"$new"
# A broken connection looks like the end of the input.
[[ $(stat -c %s "$new") == "$3" ]]
chmod "$2" "$new"
sync "$new"
mv -fT "$new" "$1"
