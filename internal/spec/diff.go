package spec

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Effect is what it takes to carry out a change.
type Effect int

// The effects, from least to most.
const (
	None Effect = iota
	InPlace
	Reboot
	Reinstall
	Refused
)

func (e Effect) String() string {
	return [...]string{"none", "in place", "reboot", "reinstall", "refused"}[e]
}

// Reason is one attribute that differs.
type Reason struct {
	// Attribute is named as the user writes it.
	Attribute string
	Effect    Effect
	// Text is a whole message, which names the attribute.
	Text string
}

// Change is the difference between two declarations.
type Change struct {
	// Effect is the greatest among the reasons.
	Effect  Effect
	Reasons []Reason
}

// Boots reports whether the node must boot a fresh OS.
func (c Change) Boots() bool { return c.Effect == Reboot || c.Effect == Reinstall }

// Touches reports whether an attribute, or one nested in it, differs.
func (c Change) Touches(attribute string) bool {
	return slices.ContainsFunc(c.Reasons, func(r Reason) bool { return strings.HasPrefix(r.Attribute+".", attribute+".") })
}

// Explain returns the texts of the reasons with that effect, one to a line.
func (c Change) Explain(e Effect) string {
	var lines []string
	for _, r := range c.Reasons {
		if r.Effect == e {
			lines = append(lines, r.Text)
		}
	}
	return strings.Join(lines, "\n")
}

func (c *Change) add(attribute string, effect Effect, text string) {
	c.Effect = max(c.Effect, effect)
	c.Reasons = append(c.Reasons, Reason{Attribute: attribute, Effect: effect, Text: text})
}

func (c *Change) inPlace(attribute string, same bool) {
	if !same {
		c.add(attribute, InPlace, attribute+" changes in place")
	}
}

func (c *Change) reboot(attribute string, same bool) {
	if !same {
		c.add(attribute, Reboot, attribute+" takes effect by a reboot")
	}
}

// reinstall is for a node that runs Ignition only once.
func (c *Change) reinstall() {
	for i, r := range c.Reasons {
		if r.Effect == Reboot {
			c.Reasons[i] = Reason{Attribute: r.Attribute, Effect: Reinstall, Text: r.Attribute + " takes effect by installing the OS anew"}
			c.Effect = max(c.Effect, Reinstall)
		}
	}
}

// neverBoot is for a node whose OS is not liveboot's to change.
func (c *Change) neverBoot() {
	reasons := c.Reasons
	*c = Change{}
	for _, r := range reasons {
		if r.Effect != Reboot {
			c.add(r.Attribute, r.Effect, r.Text)
		} else if r.Attribute == "ssh_authorized_keys" {
			c.inPlace(r.Attribute, false)
		}
	}
}

func refuse[T comparable](c *Change, attribute string, from, to T, why string) {
	if from != to {
		c.add(attribute, Refused, fmt.Sprintf("%s cannot change from %v to %v: %s", attribute, from, to, why))
	}
}

// DiffCluster sorts a change to a cluster by what it takes on its nodes.
func DiffCluster(from, to Cluster) Change {
	const rebuild = "; set it back, or destroy the cluster and make a new one"
	var c Change
	refuse(&c, "cluster", from.ID, to.ID, "a node belongs to the cluster that it joined; destroy the node and create it in the other cluster")
	refuse(&c, "name", from.Name, to.Name, "a cluster keeps its name"+rebuild)
	refuse(&c, "endpoint", from.Endpoint, to.Endpoint, "it is in every certificate and kubeconfig"+rebuild)
	refuse(&c, "pod_cidr", from.PodCIDR, to.PodCIDR, "nodes keep the ranges that they were given"+rebuild)
	refuse(&c, "service_cidr", from.ServiceCIDR, to.ServiceCIDR, "services keep the addresses that they were given"+rebuild)
	refuse(&c, "kube_proxy", from.KubeProxy, to.KubeProxy, "kube-proxy is installed, or not, when the cluster is made"+rebuild)
	if err := CheckUpgrade(from.KubernetesVersion, to.KubernetesVersion); err != nil {
		c.add("kubernetes_version", Refused, err.Error())
	} else {
		c.inPlace("kubernetes_version", from.KubernetesVersion == to.KubernetesVersion)
	}

	c.reboot("os_channel", from.OSChannel == to.OSChannel)
	c.reboot("os_version", from.OSVersion == to.OSVersion)
	c.reboot("ssh_authorized_keys", slices.Equal(sortedSet(from.SSHAuthorizedKeys), sortedSet(to.SSHAuthorizedKeys)))
	c.reboot("ca_bundle", from.CABundle == to.CABundle)
	c.reboot("ntp_servers", slices.Equal(from.NTPServers, to.NTPServers))
	c.reboot("mirrors.registries", maps.Equal(from.Mirrors.Registries, to.Mirrors.Registries))

	c.inPlace("controller_addresses", slices.Equal(sortedSet(from.ControllerAddresses), sortedSet(to.ControllerAddresses)))
	c.inPlace("virtual_ip", from.VirtualIP == to.VirtualIP)
	c.inPlace("max_unavailable", from.MaxUnavailable == to.MaxUnavailable)
	c.inPlace("kubeadm_patches", slices.Equal(from.KubeadmPatches, to.KubeadmPatches))
	c.inPlace("mirrors.os", from.Mirrors.OS == to.Mirrors.OS)
	c.inPlace("mirrors.extensions", from.Mirrors.Extensions == to.Mirrors.Extensions)
	c.inPlace("mirrors.packages", from.Mirrors.Packages == to.Mirrors.Packages)
	c.inPlace("pools", maps.EqualFunc(from.Pools, to.Pools, Pool.Equal))
	c.inPlace("puppet", from.Puppet == to.Puppet)
	c.inPlace("extensions", maps.Equal(from.Extensions, to.Extensions))
	c.inPlace("snapshot_interval", from.SnapshotInterval == to.SnapshotInterval)
	c.inPlace("snapshots_kept", from.SnapshotsKept == to.SnapshotsKept)
	c.inPlace("restore_from", from.RestoreFrom == to.RestoreFrom)
	c.inPlace("os_signing_key", from.OSSigningKey == to.OSSigningKey)
	c.inPlace("health_checks", slices.EqualFunc(from.HealthChecks, to.HealthChecks, HealthCheck.Equal))
	return c
}

// Diff sorts a change to a node, or to its cluster, by what it takes on that
// node. The plan and the apply both ask it, and so cannot disagree.
func Diff(oldC Cluster, oldN Node, newC Cluster, newN Node) Change {
	// Only the release that this node boots counts, wherever it is declared.
	oldC.OSVersion, newC.OSVersion = oldN.EffectiveOSVersion(oldC), newN.EffectiveOSVersion(newC)
	// The same goes for its pool.
	oldC.Pools, newC.Pools = map[string]Pool{"": oldC.Pools[oldN.Pool]}, map[string]Pool{"": newC.Pools[newN.Pool]}
	c := DiffCluster(oldC, newC)
	if oldN.IsHosted() && newN.IsHosted() {
		c.neverBoot()
		c.host(*oldN.Host, *newN.Host)
	}
	c.inPlace("os_version", oldN.OSVersion == newN.OSVersion || oldC.OSVersion != newC.OSVersion)

	const recreate = "; set it back, or destroy the node and create it again"
	refuse(&c, "name", oldN.Name, newN.Name, "Kubernetes cannot rename a node"+recreate)
	refuse(&c, "role", oldN.Role, newN.Role, "a node keeps the role that it joined with"+recreate)
	refuse(&c, "mac", oldN.MAC, newN.MAC, "that is another machine, so the node must be replaced")
	if oldN.Role == Controller {
		refuse(&c, "address", oldN.Address, newN.Address, "a controller's address is in its certificates and its etcd membership, so the node must be replaced")
	} else {
		c.reboot("address", oldN.Address == newN.Address)
	}

	c.reboot("architecture", oldN.Architecture == newN.Architecture)
	c.reboot("kernel_args", slices.Equal(oldN.KernelArgs, newN.KernelArgs))
	c.reboot("ignition_snippets", slices.Equal(oldN.IgnitionSnippets, newN.IgnitionSnippets))
	c.reboot("network", oldN.Network.Equal(newN.Network))
	c.reboot("persist_paths", slices.Equal(oldN.PersistPaths, newN.PersistPaths))
	c.reboot("enable_install", oldN.Install == newN.Install)
	if newN.Install {
		c.reboot("install_disk", oldN.InstallDisk == newN.InstallDisk)
		c.reinstall()
	} else {
		c.inPlace("install_disk", oldN.InstallDisk == newN.InstallDisk)
	}

	if oldN.PersistBytes != newN.PersistBytes {
		c.add("persist_size", InPlace, "persist_size is used only when a new persistent partition is made; an existing one keeps its size")
	}
	if oldN.PersistDisk != newN.PersistDisk {
		c.add("persist_disk", InPlace, "persist_disk is used only when a new persistent partition is made; an existing one stays where it is")
	}
	c.inPlace("files", slices.Equal(oldN.Files, newN.Files))
	c.inPlace("static_pods", maps.Equal(oldN.StaticPods, newN.StaticPods))
	c.inPlace("secret_files_wo_version", oldN.SecretsVersion == newN.SecretsVersion)
	c.inPlace("node_labels", maps.Equal(oldN.Labels, newN.Labels))
	c.inPlace("node_taints", slices.Equal(oldN.Taints, newN.Taints))
	c.inPlace("startup_taints", slices.Equal(oldN.StartupTaints, newN.StartupTaints))
	c.inPlace("pool", oldN.Pool == newN.Pool)
	c.inPlace("kubelet_config", oldN.KubeletConfig == newN.KubeletConfig)
	c.inPlace("puppet_values", oldN.PuppetValues == newN.PuppetValues)
	c.inPlace("wait_for_ready", oldN.WaitForReady == newN.WaitForReady)
	c.inPlace("bmc", oldN.BMC == newN.BMC || (oldN.BMC != nil && newN.BMC != nil && *oldN.BMC == *newN.BMC))
	c.inPlace("allow_wipe", oldN.Consent.AllowWipe == newN.Consent.AllowWipe)
	c.inPlace("abandon_cluster", oldN.Consent.AbandonCluster == newN.Consent.AbandonCluster)
	return c
}

// BootDigest identifies what takes effect only by a boot. It covers inputs
// and not rendered bytes, so that a new provider release reboots nothing; for
// the same reason a field added here must be omitted when it is unset.
func BootDigest(c Cluster, n Node) string {
	if !n.Install {
		n.InstallDisk = ""
	}
	sum := sha256.Sum256(marshal(struct {
		ClusterID    string            `json:"cluster_id"`
		Name         string            `json:"name"`
		MAC          MAC               `json:"mac"`
		Architecture string            `json:"architecture"`
		Channel      string            `json:"channel"`
		Version      string            `json:"version"`
		Keys         []string          `json:"keys,omitempty"`
		CABundle     string            `json:"ca_bundle,omitempty"`
		NTPServers   []string          `json:"ntp_servers,omitempty"`
		Registries   map[string]string `json:"registries,omitempty"`
		KernelArgs   []string          `json:"kernel_args,omitempty"`
		Snippets     []string          `json:"snippets,omitempty"`
		Install      bool              `json:"install,omitempty"`
		InstallDisk  string            `json:"install_disk,omitempty"`
		PersistPaths []string          `json:"persist_paths,omitempty"`
		Network      Network           `json:"network,omitzero"`
	}{
		c.ID, n.Name, n.MAC, n.Architecture, c.OSChannel, n.EffectiveOSVersion(c),
		sortedSet(c.SSHAuthorizedKeys), c.CABundle, c.NTPServers, c.Mirrors.Registries,
		n.KernelArgs, n.IgnitionSnippets, n.Install, n.InstallDisk, n.PersistPaths, n.Network,
	}))
	return hex.EncodeToString(sum[:8])
}

func sortedSet(list []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(list)))
}
