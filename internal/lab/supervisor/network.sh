#!/usr/bin/env bash
# Wires the rack: network.sh DIR BMC_ADDRESS...
# The operator's host owns the switch. The site's router, which also runs DHCP,
# DNS and the BMCs, is another host on it.
set -euo pipefail
dir=$1
shift

mkdir -p /run/netns
mount -t tmpfs tmpfs /run/netns
echo 'nameserver 10.77.0.1' >"$dir/resolv.conf"
mount --bind "$dir/resolv.conf" /etc/resolv.conf

# An emulated BIOS needs eight minutes to fetch the OS through UNDI. Without that
# loader, the boot server takes the one that has drivers of its own.
mount --bind /dev/null /usr/lib/ipxe/undionly.kpxe

ip link set lo up
ip link add switch address 52:54:00:77:00:02 up type bridge forward_delay 0
ip address add 10.77.0.2/24 dev switch

# Table 22 stands in for a firewall that drops packets, as its gateway does not
# exist. A blackhole route would tell the sender at once.
ip neighbour add 198.51.100.1 lladdr 52:54:00:77:00:ff dev switch
ip route add default via 198.51.100.1 dev switch onlink table 22

ip netns add site
ip link add uplink master switch up type veth peer name eth0 netns site
ip -n site link set lo up
ip -n site link set eth0 up
for address in 10.77.0.1 "$@"; do
	ip -n site address add "$address/24" dev eth0
done
ip netns exec site sh -c 'echo 1 >/proc/sys/net/ipv4/ip_forward'
for host in {11..19}; do
	ip -n site route add "10.244.$host.0/24" via "10.77.0.$host"
done

# The tagged VLAN is a switch of its own, behind the router.
ip link add vlan-switch up type bridge forward_delay 0
ip link add vlan-uplink master vlan-switch up type veth peer name eth1 netns site
ip -n site link set eth1 up
ip -n site address add 10.77.100.1/24 dev eth1
ip route add 10.77.100.0/24 via 10.77.0.1
