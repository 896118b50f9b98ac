package spec

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// This file has what patches that are well formed would still break, or fail to do.

type flag struct{ Name, Value string }

// flags gives the names as the components read them, with a hyphen for an underscore.
func (p Patch) flags(path string) (list []flag) {
	_ = json.Unmarshal(p.Field(path), &list) // checkArgs has passed it, if it is set
	for i := range list {
		list[i].Name = strings.ReplaceAll(list[i].Name, "_", "-")
	}
	return list
}

// flag returns the last value of any of these names, which is the one that counts.
func (p Patch) flag(path string, names ...string) (value string) {
	for _, arg := range p.flags(path) {
		if slices.Contains(names, arg.Name) {
			value = arg.Value
		}
	}
	return value
}

func isFalse(value string) bool {
	on, err := strconv.ParseBool(value)
	return err == nil && !on
}

func checkAnonymousAuth(cluster Patch) []error {
	if !isFalse(cluster.flag("apiServer.extraArgs", "anonymous-auth")) {
		return nil
	}
	return []error{errors.New("with anonymous-auth=false the API server fails its probes, which have no login, and no node can join. " +
		"In its place, set authentication-config to an AuthenticationConfiguration whose anonymous.conditions leave open " +
		"/livez, /readyz, /healthz and /api/v1/namespaces/kube-public/configmaps/cluster-info")}
}

// checkEtcdPort is needed because kubeadm follows etcd to another port, so the edit would reach every controller.
func checkEtcdPort(cluster Patch) (problems []error) {
	for _, arg := range cluster.flags("etcd.local.extraArgs") {
		if (arg.Name == "listen-client-urls" || arg.Name == "advertise-client-urls") && !slices.ContainsFunc(strings.Split(arg.Value, ","), isUsualEtcdURL) {
			problems = append(problems, fmt.Errorf("%s in etcd.local.extraArgs must keep a URL on port 2379 that is not a loopback address, "+
				"because the provider looks for etcd on that port of each controller's address", arg.Name))
		}
	}
	return problems
}

func isUsualEtcdURL(text string) bool {
	u, err := url.Parse(strings.TrimSpace(text))
	return err == nil && u.Port() == "2379" && u.Hostname() != "localhost" && !net.ParseIP(u.Hostname()).IsLoopback()
}

// checkProxyMode is needed because kubeadm passes on any mode, and only kube-proxy's pods then fail.
func checkProxyMode(proxy Patch) []error {
	if slices.Contains([]string{"", `""`, `"iptables"`, `"ipvs"`, `"nftables"`}, string(proxy.Field("mode"))) {
		return nil
	}
	return []error{errors.New("mode in KubeProxyConfiguration must be iptables, ipvs or nftables, in lower case")}
}

// CheckPodRanges refuses a pod_cidr that cannot give a range to each of so many nodes.
func (c Cluster) CheckPodRanges(nodes int) error {
	const flags = "controllerManager.extraArgs"
	cluster := MergePatches(c.KubeadmPatches, ClusterConfiguration)
	if !c.PodCIDR.IsValid() || isFalse(cluster.flag(flags, "allocate-node-cidrs")) {
		return nil
	}
	size, family := 24, "ipv4"
	if c.PodCIDR.Addr().Is6() {
		size, family = 64, "ipv6"
	}
	if given, err := strconv.Atoi(cluster.flag(flags, "node-cidr-mask-size", "node-cidr-mask-size-"+family)); err == nil {
		size = given
	}
	const wayOut = "Give a new cluster a larger pod_cidr, or set node-cidr-mask-size in " + flags + " among kubeadm_patches. " +
		"If the pod network hands out addresses by itself, set allocate-node-cidrs to false there"
	switch bits := size - c.PodCIDR.Bits(); {
	case bits < 0 || bits > 16 || size > c.PodCIDR.Addr().BitLen():
		return fmt.Errorf("%s cannot be split into ranges of /%d; set node-cidr-mask-size to between %d and %d",
			c.PodCIDR, size, c.PodCIDR.Bits(), min(c.PodCIDR.Bits()+16, c.PodCIDR.Addr().BitLen()))
	case nodes > 1<<bits:
		return fmt.Errorf("each node takes a /%d of %s, which has room for %d, and the cluster has more nodes than that. %s", size, c.PodCIDR, 1<<bits, wayOut)
	}
	return nil
}

// An IdleEdit changes a field that a running cluster does not follow.
type IdleEdit struct {
	Field, Reason string
	// IsNew is true if no patch set the field before.
	IsNew bool
	// Partly is true if some of the cluster does follow.
	Partly bool
}

const (
	withUpgrade = "kubeadm sets up CoreDNS only when it makes or upgrades a cluster; set the field back, and change it in the edit that next changes kubernetes_version"
	onlyAtStart = "; set it back. For another value, make a new cluster"
)

// idleFields are those of ClusterConfiguration that no rewrite acts on. unset is kubeadm's default.
var idleFields = []struct {
	path, unset, reason string
	byUpgrade           bool
}{
	{"dns.imageRepository", `""`, withUpgrade, true},
	{"dns.imageTag", `""`, withUpgrade, true},
	{"dns.disabled", "false", withUpgrade, true},
	{"networking.dnsDomain", `"cluster.local"`, "the domain is in CoreDNS's configuration, every running pod and every service account's token" + onlyAtStart, false},
	{"caCertificateValidityPeriod", `""`, "the CAs are made once, with the cluster" + onlyAtStart, false},
}

// IdleEdits returns those among the differences between two lists of patches.
// upgrades says that the same edit changes the version of Kubernetes.
func IdleEdits(from, to []Patch, upgrades bool) (edits []IdleEdit) {
	before, after := MergePatches(from, ClusterConfiguration), MergePatches(to, ClusterConfiguration)
	differs := func(path, unset string) bool {
		return cmp.Or(string(before.Field(path)), unset) != cmp.Or(string(after.Field(path)), unset)
	}
	for _, field := range idleFields {
		if differs(field.path, field.unset) && (!field.byUpgrade || !upgrades) {
			edits = append(edits, IdleEdit{Field: field.path, Reason: field.reason, IsNew: before.Field(field.path) == nil})
		}
	}
	if differs("imageRepository", `"registry.k8s.io"`) && !upgrades && after.Field("dns.imageRepository") == nil && string(after.Field("dns.disabled")) != "true" {
		edits = append(edits, IdleEdit{Field: "imageRepository", Partly: true,
			Reason: "The control plane follows now. CoreDNS keeps its image until kubernetes_version next changes, so keep the old registry until then."})
	}
	return edits
}
