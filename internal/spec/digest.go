package spec

import (
	"crypto/sha256"
	"encoding/hex"
)

// The digests cover inputs and not rendered bytes, so that a new provider release changes
// none. For the same reason a field that is added to one must be omitted when it is unset.

func digest[T any](inputs T) string {
	sum := sha256.Sum256(marshal(inputs))
	return hex.EncodeToString(sum[:8])
}

// BootDigest identifies what takes effect only by a boot.
func BootDigest(c Cluster, n Node) string { return BootDataDigest(c.WithSettingsOf(Cluster{}), n) }

// WithSettingsOf returns the cluster with another's settings: those that are in boot data, and also change in place.
func (c Cluster) WithSettingsOf(other Cluster) Cluster {
	c.SSHAuthorizedKeys, c.CABundle, c.NTPServers = other.SSHAuthorizedKeys, other.CABundle, other.NTPServers
	c.Mirrors.Registries, c.Proxy = other.Mirrors.Registries, other.Proxy
	return c
}

// BootDataDigest identifies all that boot data is made from. A node of the first
// release, which changed nothing of that in place, has it for its boot digest.
func BootDataDigest(c Cluster, n Node) string {
	if !n.Install {
		n.InstallDisk = ""
	}
	return digest(struct {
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
		Volumes      []volumeMount     `json:"volumes,omitempty"`
		Containerd   string            `json:"containerd,omitempty"`
		Proxy        Proxy             `json:"proxy,omitzero"`
	}{
		c.ID, n.Name, n.MAC, n.Architecture, c.OSChannel, n.EffectiveOSVersion(c),
		sortedSet(c.SSHAuthorizedKeys), c.CABundle, c.NTPServers, c.Mirrors.Registries,
		n.KernelArgs, n.IgnitionSnippets, n.Install, n.InstallDisk, n.PersistPaths, n.Network, n.volumeMounts(),
		n.ContainerdConfig, c.ProxyOf(n),
	})
}

// SystemDigest identifies the node's CAs, time servers, mirrors and proxy. It is empty if there are none.
func (n Managed) SystemDigest() string {
	c := n.Cluster
	if n.IsHosted() || c.CABundle == "" && len(c.NTPServers) == 0 && len(c.Mirrors.Registries) == 0 && c.Proxy.IsZero() {
		return ""
	}
	return digest(struct {
		CABundle   string            `json:"ca_bundle,omitempty"`
		NTPServers []string          `json:"ntp_servers,omitempty"`
		Registries map[string]string `json:"registries,omitempty"`
		Proxy      Proxy             `json:"proxy,omitzero"`
	}{c.CABundle, c.NTPServers, c.Mirrors.Registries, c.ProxyOf(n.Node)})
}

// Digest is empty if nothing is set.
func (k Kernel) Digest() string {
	if k.IsZero() {
		return ""
	}
	return digest(k)
}
