#!/bin/bash
# Runs a user's script: hook.sh SCRIPT
# Standard input has a line "NAME BASE64" for each secret, and then a dot.
set -euo pipefail
SECRETS=$(mktemp -d /run/liveboot-secrets.XXXXXX)
export SECRETS
trap 'rm -rf "$SECRETS" "$SECRETS.log"' EXIT
while read -r name value && [[ $name != . ]]; do
	base64 --decode <<<"$value" >"$SECRETS/$name"
done
[[ $name == . ]]

# With a file for its output, the script may leave a daemon running.
install -m 600 /dev/null "$SECRETS.log"
status=0
bash -e -o pipefail -c "$1" before_join </dev/null &>"$SECRETS.log" || status=$?
tail -n 40 "$SECRETS.log" >&2
exit "$status"
