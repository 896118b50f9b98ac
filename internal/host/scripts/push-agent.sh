#!/bin/bash
# Replaces the agent with standard input, which is packed: push-agent.sh PATH SHA256
set -euo pipefail
umask 022
mkdir -p "${1%/*}"
new=$(mktemp "${1%/*}/.liveboot-XXXXXX")
trap 'rm -f "$new"' EXIT
gzip --decompress >"$new"
sha256sum --check --quiet <<<"$2  $new" >&2
chmod 755 "$new"
sync "$new"
mv -fT "$new" "$1"
