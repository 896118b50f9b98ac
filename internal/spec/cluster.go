// Package spec holds what the user declares, as plain values in their normal
// form. The values parse, validate and compare themselves, and do no I/O.
//
// A parser that refuses a value still returns the normal form, if the text has
// one. That is how state is read which an earlier, laxer release stored.
package spec

import (
	"net"
	"net/netip"
	"slices"
	"strconv"
)

// Cluster is what all nodes share. It holds no secret.
type Cluster struct {
	// ID is random, and tells this cluster from an earlier one of the same name.
	ID                  string   `json:"id"`
	Name                string   `json:"name"`
	Endpoint            Endpoint `json:"endpoint"`
	ControllerAddresses []string `json:"controller_addresses"`
	// VirtualIP is held by one controller at a time, if it is valid.
	VirtualIP netip.Addr `json:"virtual_ip,omitzero"`
	// KubernetesVersion has no leading "v".
	KubernetesVersion string       `json:"kubernetes_version"`
	OSChannel         string       `json:"os_channel"`
	OSVersion         string       `json:"os_version"`
	OSSigningKey      string       `json:"os_signing_key,omitempty"`
	SSHAuthorizedKeys []string     `json:"ssh_authorized_keys"`
	PodCIDR           netip.Prefix `json:"pod_cidr"`
	ServiceCIDR       netip.Prefix `json:"service_cidr"`
	KubeProxy         bool         `json:"kube_proxy"`
	MaxUnavailable    int          `json:"max_unavailable"`
	KubeadmPatches    []Patch      `json:"kubeadm_patches,omitempty"`
	Mirrors           Mirrors      `json:"mirrors,omitzero"`
	CABundle          string       `json:"ca_bundle,omitempty"`
	NTPServers        []string     `json:"ntp_servers,omitempty"`
	Proxy             Proxy        `json:"proxy,omitzero"`
	Kernel            Kernel       `json:"kernel,omitzero"`
	// RegistryLogins are the sorted hosts to which nodes log in.
	RegistryLogins []string `json:"registry_logins,omitempty"`
	// Extensions maps the name of a system extension to its version.
	Extensions map[string]string `json:"extensions,omitempty"`
	Pools      map[string]Pool   `json:"pools,omitempty"`
	Puppet     Puppet            `json:"puppet,omitzero"`
	// SnapshotInterval is a duration in its normal form.
	SnapshotInterval string `json:"snapshot_interval,omitempty"`
	// SnapshotsKept is 0 if the controllers take none on a schedule.
	SnapshotsKept int `json:"snapshots_kept,omitempty"`
	// RestoreFrom is the path of a backup, on the host that runs Terraform.
	RestoreFrom string `json:"restore_from,omitempty"`
	// HealthChecks must all hold before a node that is in service goes down.
	HealthChecks []HealthCheck `json:"health_checks,omitempty"`
	// SecretsKeyVersion gives the Secrets a new key whenever it changes.
	SecretsKeyVersion int `json:"secrets_key_version,omitempty"`
	// KubeconfigVersion revokes the kubeconfigs that have been handed out whenever it changes.
	KubeconfigVersion int `json:"kubeconfig_version,omitempty"`
	// HasDroppedAddress is true once an address has left ControllerAddresses. The
	// disks at those that remain then no longer prove that the cluster never started.
	HasDroppedAddress bool `json:"has_dropped_address,omitempty"`
}

// Following returns the cluster as an edit of old.
func (c Cluster) Following(old Cluster) Cluster {
	c.HasDroppedAddress = old.HasDroppedAddress ||
		slices.ContainsFunc(old.ControllerAddresses, func(address string) bool { return !slices.Contains(c.ControllerAddresses, address) })
	return c
}

// EndpointIsAnother is true if the endpoint is a controller other than this one.
// Only that one can start the cluster, since kubeadm init talks to the endpoint.
func (c Cluster) EndpointIsAnother(address string) bool {
	return c.Endpoint.Host != address && slices.Contains(c.ControllerAddresses, c.Endpoint.Host)
}

// Endpoint is where clients and kubelets reach the API. Every API server
// listens on its port.
type Endpoint struct {
	Host string `json:"host"`
	Port int    `json:"port"`
}

// String returns host:port.
func (e Endpoint) String() string { return e.On(e.Host) }

// On returns the host:port of the API server on one controller.
func (e Endpoint) On(address string) string {
	return net.JoinHostPort(address, strconv.Itoa(e.Port))
}

// Patch is a JSON merge patch for one kind of kubeadm configuration document.
type Patch struct {
	Kind string `json:"kind"`
	// JSON is compact, with sorted keys, so that reformatting changes nothing.
	JSON string `json:"json"`
}

// Mirrors replace the public download sites.
type Mirrors struct {
	OS         string `json:"os,omitempty"`
	Extensions string `json:"extensions,omitempty"`
	Packages   string `json:"packages,omitempty"`
	// Registries maps a registry's host to its mirror's URL.
	Registries map[string]string `json:"registries,omitempty"`
}
