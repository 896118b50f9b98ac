#!/bin/bash
# Prints, as JSON, what decides whether a kubelet will start here.
set -euo pipefail
cgroup_v1=true swap=false
if [[ -e /sys/fs/cgroup/cgroup.controllers ]]; then cgroup_v1=false; fi
if grep -qs '^/' /proc/swaps; then swap=true; fi
version=$(containerd --version)
read -r _ _ version _ <<<"$version"
version=${version#v}
printf '{"cgroup_v1": %s, "swap": %s, "containerd": "%s"}\n' $cgroup_v1 $swap "${version//[^[:alnum:].+~-]/}"
