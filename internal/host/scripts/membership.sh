#!/bin/bash
# If kubeadm has made a node of this machine, prints its role, the id of its
# cluster if bootstrap data left one, the kubelet's certificate and the cluster's CA.
set -euo pipefail
kubelet=/var/lib/kubelet/pki/kubelet-client-current.pem
[[ -e /etc/kubernetes/pki/ca.crt && -e $kubelet ]] || exit 0
if [[ -e /etc/kubernetes/manifests/kube-apiserver.yaml ]]; then echo controller; else echo worker; fi
printf '%s\n' "$(cat /etc/liveboot/cluster-id 2>/dev/null)"
# The kubelet's file also holds its key.
sed -n '/BEGIN CERTIFICATE/,/END CERTIFICATE/p' "$kubelet" /etc/kubernetes/pki/ca.crt
