#!/usr/bin/env bash
# On a controller: has its certificates renewed to last 45 seconds.
set -euo pipefail
sed 's/^certificateValidityPeriod: .*//; s/^clusterName:/certificateValidityPeriod: 45s\n&/' /etc/liveboot/kubeadm.yaml >/run/short.yaml
kubeadm certs renew all --config /run/short.yaml >/dev/null
sync
