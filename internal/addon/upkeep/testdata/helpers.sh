#!/bin/bash
# What a test's commands may use. Any that fails ends the test.
set -euxo pipefail

# stub NAME [COMMANDS] replaces a program with one that notes its arguments in /calls.
stub() {
	# shellcheck disable=SC2016 # The stub expands it.
	printf '#!/bin/bash -e\necho %s "$*" >>/calls\n%s\n' "$1" "${2:-}" >"/stubs/$1"
	chmod +x "/stubs/$1"
}

# fails TEXT COMMAND...
fails() {
	local said
	if said=$("${@:2}" 2>&1); then return 1; fi
	[[ $said == *"$1"* ]]
}

# database SIZE
database() { mkdir -p /var/lib/etcd/member/snap && truncate --size "$1" /var/lib/etcd/member/snap/db; }

# controller VALIDITY makes certificates that last so long, and those of a renewal last a year.
controller() {
	sed "\$a certificateValidityPeriod: $1" /etc/liveboot/kubeadm.yaml >/tmp/first.yaml
	kubeadm init phase certs all --config /tmp/first.yaml
	kubeadm init phase kubeconfig all --config /tmp/first.yaml
	sed -n 's/^ *client-.*-data: //p' /etc/kubernetes/kubelet.conf | base64 --decode >/var/lib/kubelet/pki/first.pem
	ln -s first.pem /var/lib/kubelet/pki/kubelet-client-current.pem
	cp -a /etc/kubernetes /tmp/before
}

# changed lists the files that differ from those that controller made.
changed() { { diff --recursive --brief /tmp/before /etc/kubernetes || true; } | sed 's,.* /etc/kubernetes/,,; s/ differ$//' | xargs -d '\n'; }

: >/calls
stub systemctl
stub pkill 'exit 1'
# shellcheck disable=SC2016 # The stub expands it.
stub etcdctl 'touch "${*: -1}"'
