#!/usr/bin/env bash
# Downloads the YAML that addons.tf reads. Commit it with your configuration, so
# that a plan needs no network and an upgrade can be reviewed.
set -euo pipefail
cd "$(dirname "$0")"
curl -fLO https://github.com/flannel-io/flannel/releases/download/v0.27.4/kube-flannel.yml
curl -fLO https://raw.githubusercontent.com/rancher/local-path-provisioner/v0.0.32/deploy/local-path-storage.yaml
