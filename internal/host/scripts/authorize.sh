#!/bin/bash
# Adds the keys on standard input to this user's authorized ones.
set -euo pipefail
umask 077
mkdir -p ~/.ssh
touch ~/.ssh/authorized_keys
while IFS= read -r key; do
	# The file may not end with a line break.
	grep -qxF -- "$key" ~/.ssh/authorized_keys || printf '\n%s\n' "$key" >>~/.ssh/authorized_keys
done
