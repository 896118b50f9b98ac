#!/usr/bin/env bash
# Gives a machine a network namespace with one port on the switch, or takes it
# away: port.sh plug NAME MAC | port.sh unplug NAME
set -euo pipefail
name=$2

if [[ $1 == unplug ]]; then
	ip link delete "port-$name"
	ip netns delete "$name"
	exit
fi

# The machine gets a macvlan and not the veth itself, since a node's networkd
# is told to leave veths to the network plugin.
ip netns add "$name"
ip link add "port-$name" master switch up type veth peer name "wire-$name"
ip link set "wire-$name" arp off addrgenmode none up
ip link add link "wire-$name" name eth0 address "$3" netns "$name" type macvlan mode bridge
