package spec

import (
	"maps"
	"net/netip"
	"slices"
	"strings"
)

// A KubeletDefault is a group of the kubelet's settings that liveboot makes, unless the user has made one of them.
type KubeletDefault string

// The defaults.
const (
	ReservedMemory      KubeletDefault = "memory"
	GracefulShutdown    KubeletDefault = "shutdown"
	VerifiedCertificate KubeletDefault = "certificate"
)

var kubeletDefaultFields = map[KubeletDefault][]string{
	ReservedMemory:      {"systemReserved.memory", "kubeReserved.memory", "reservedMemory"},
	GracefulShutdown:    {"shutdownGracePeriod", "shutdownGracePeriodCriticalPods", "shutdownGracePeriodByPodPriority"},
	VerifiedCertificate: {"serverTLSBootstrap", "tlsCertFile"},
}

// KubeletDefaults lists those of which a member's patches say nothing. The node cannot
// tell that by itself, since kubeadm writes a zero and a missing value alike.
func (c Cluster) KubeletDefaults(m Member) []KubeletDefault {
	settings := MergePatches(c.PatchesOf(m), KubeletConfiguration)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(kubeletDefaultFields)), func(d KubeletDefault) bool {
		return d == VerifiedCertificate && !c.restrictsNodes() || slices.ContainsFunc(kubeletDefaultFields[d], func(field string) bool { return settings.Field(field) != nil })
	})
}

// restrictsNodes is false if a kubelet could set any label, and so have any certificate approved. A list of plugins replaces kubeadm's.
func (c Cluster) restrictsNodes() bool {
	names := func(name string) bool {
		return slices.ContainsFunc(MergePatches(c.KubeadmPatches, ClusterConfiguration).flags(APIServerFlags), func(f flag) bool {
			return f.Name == name && slices.Contains(strings.Split(f.Value, ","), "NodeRestriction")
		})
	}
	const enable = "enable-admission-plugins"
	return (names(enable) || !c.SetsAPIServerFlag(enable)) && !names("disable-admission-plugins")
}

// ChangesRoom is true for an edit after which a kubelet may reject some of its pods.
func ChangesRoom(from, to Managed) bool {
	settings := func(n Managed) Patch { return MergePatches(n.Cluster.PatchesOf(n.Pooled()), KubeletConfiguration) }
	return slices.ContainsFunc([]string{"systemReserved", "kubeReserved", "reservedMemory", "reservedSystemCPUs", "evictionHard", "maxPods", "podsPerCore"}, func(field string) bool {
		return string(settings(from).Field(field)) != string(settings(to).Field(field))
	})
}

// AddressLabel has the address for which a Node's kubelet may have a serving certificate. A kubelet
// can write its Node's status and annotations, but the API server lets it set no label in this domain.
const AddressLabel = "liveboot.node-restriction.kubernetes.io/address"

// AddressLabelValue spells out an IPv6 address, as a value has no colon and cannot start or end with a dash.
func AddressLabelValue(ip netip.Addr) string {
	return strings.ReplaceAll(ip.Unmap().WithZone("").StringExpanded(), ":", "-")
}

// Labelled returns the member as its Node is to be: with what its pool gives it, and with AddressLabel.
func (n Managed) Labelled(ip netip.Addr) Member {
	m := n.Pooled()
	if _, own := m.Labels[AddressLabel]; !own && ip.IsValid() && slices.Contains(n.Cluster.KubeletDefaults(m), VerifiedCertificate) {
		m.Labels[AddressLabel] = AddressLabelValue(ip)
	}
	return m
}
