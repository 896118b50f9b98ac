#!/usr/bin/env bash
# Runs the recipe that users are given, and publishes the image under a version
# that does not follow Debian's: puppet.sh OUT VERSION
set -euo pipefail
out=$1 name=puppet-v$2-x86-64.raw
version=$(bash "$out/src/puppet/build" "$out/extensions")
cd "$out/extensions"
mv "puppet-v$version-x86-64.raw" "$name"
sha256sum "$name" >puppet/SHA256SUMS
