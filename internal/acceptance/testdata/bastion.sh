#!/usr/bin/env bash
# Makes the network "outside", which reaches nothing but the address 192.0.2.1 of
# this host, and runs sshd there, with the host key ./bastion, until it is killed.
set -euo pipefail

ip netns add outside
ip link add door up type veth peer name eth0 netns outside
ip address add 192.0.2.1/24 dev door
ip -n outside address add 192.0.2.2/24 dev eth0
ip -n outside link set eth0 up
ip -n outside link set lo up

ssh-add -L >authorized_keys
mkdir -p /run/sshd
exec "$(command -v sshd)" -D -f /dev/null -h "$PWD/bastion" -E "$PWD/bastion.log" \
	-o ListenAddress=192.0.2.1:2222 -o PidFile="$PWD/bastion.pid" -o AuthorizedKeysFile="$PWD/authorized_keys" \
	-o StrictModes=no -o UsePAM=yes -o AuthenticationMethods=publickey -o MaxSessions=0 -o MaxStartups=3
