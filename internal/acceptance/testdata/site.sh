#!/usr/bin/env bash
# Publishes a repository of manifests with the tags v1 and v2: site.sh DIR
set -euo pipefail
git() { command git -c user.name=lab -c user.email=lab@rack.test "$@"; }

git init --quiet site
mkdir site/manifests
for tag in v1 v2; do
	cat >site/manifests/site.pp <<MANIFEST
file { '/etc/greeting': content => "$tag \${lookup('greeting')} \${facts['liveboot']['name']}" }
exec { '/usr/bin/true': onlyif => '/usr/bin/sh -c "while [ -e /run/hold ]; do touch /run/held; sleep 1; done; false"' }
MANIFEST
	git -C site add .
	git -C site commit --quiet --message "$tag"
	git -C site tag "$tag"
done
git clone --quiet --bare site "$1"
git -C "$1" update-server-info
