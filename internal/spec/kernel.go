package spec

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Kernel is what is set on a running kernel.
type Kernel struct {
	// Sysctls has names as sysctl(8) prints them.
	Sysctls map[string]string `json:"sysctls,omitempty"`
	// Modules is sorted.
	Modules []string `json:"modules,omitempty"`
}

// IsZero takes an empty collection for none.
func (k Kernel) IsZero() bool { return len(k.Sysctls) == 0 && len(k.Modules) == 0 }

// WantedKernel lays the pool's sysctls over the cluster's, and the node's own over those. Modules add up.
func (n Managed) WantedKernel() Kernel {
	all := Kernel{Sysctls: map[string]string{}}
	for _, layer := range []Kernel{n.Cluster.Kernel, n.Cluster.Pools[n.Pool].Kernel, n.Kernel} {
		maps.Copy(all.Sysctls, layer.Sysctls)
		all.Modules = sortedSet(slices.Concat(all.Modules, layer.Modules))
	}
	return all
}

var (
	sysctlName = regexp.MustCompile(`^[a-z0-9_]+(\.[\w@:+-]+(/[\w@:+-]+)*)+$`)
	moduleName = regexp.MustCompile(`^[A-Za-z0-9]\w{0,54}$`)

	swapSeparators = strings.NewReplacer(".", "/", "/", ".")
)

// fixedSysctls have the one value that Kubernetes works with.
var fixedSysctls = map[string]struct{ value, why string }{
	"vm.overcommit_memory":      {"1", byKubelet},
	"vm.panic_on_oom":           {"0", byKubelet},
	"kernel.panic":              {"10", byKubelet},
	"kernel.panic_on_oops":      {"1", byKubelet},
	"kernel.keys.root_maxkeys":  {"1000000", byKubelet},
	"kernel.keys.root_maxbytes": {"25000000", byKubelet},

	"net.ipv4.ip_forward":          {"1", forPods},
	"net.ipv4.conf.all.forwarding": {"1", forPods},
}

var ipv6Sysctls = map[string]string{
	"net.ipv6.conf.all.forwarding": "1", "net.ipv6.conf.default.forwarding": "1",
	"net.ipv6.conf.all.disable_ipv6": "0", "net.ipv6.conf.default.disable_ipv6": "0",
}

// kubeProxySysctls maps each to the field of KubeProxyConfiguration's conntrack from which kube-proxy sets it.
var kubeProxySysctls = map[string]string{
	"net.netfilter.nf_conntrack_max":                     "maxPerCore",
	"net.netfilter.nf_conntrack_tcp_timeout_established": "tcpEstablishedTimeout",
	"net.netfilter.nf_conntrack_tcp_timeout_close_wait":  "tcpCloseWaitTimeout",
}

const (
	byKubelet = "the kubelet sets that value whenever it starts"
	forPods   = "kubeadm requires that value, and pods have no network without it"
)

// ParseSysctlName takes a name with dots, or a path in /proc/sys.
func ParseSysctlName(s string) (string, error) {
	name := strings.TrimPrefix(word(s), "/proc/sys/")
	if i := strings.IndexAny(name, "./"); i >= 0 && name[i] == '/' {
		name = swapSeparators.Replace(name)
	}
	if !sysctlName.MatchString(name) || len(name) > MaxSysctlBytes {
		return name, fmt.Errorf("%q is not the name of one sysctl; write it like vm.max_map_count, with no pattern", s)
	}
	return name, nil
}

// SysctlPath returns the file of a parsed name.
func SysctlPath(name string) string { return "/proc/sys/" + swapSeparators.Replace(name) }

// ParseSysctlValue takes one line, and returns it with single spaces.
func ParseSysctlValue(s string) (string, error) {
	value := strings.Join(strings.Fields(word(s)), " ")
	switch {
	case value == "":
		return value, errors.New("the value is empty; give one, or leave the sysctl out")
	case strings.ContainsAny(word(s), "\r\n") || strings.ContainsFunc(value, unicode.IsControl):
		return value, errors.New("the value has more than one line, or a control character; give one line")
	case value == "true" || value == "false":
		return value, fmt.Errorf("the kernel does not know %s; write 1 or 0", value)
	}
	return value, checkSize("the value", len(value), MaxSysctlBytes)
}

// ParseKernelModule takes a module's name, in which a hyphen is the same as an underscore.
func ParseKernelModule(s string) (string, error) {
	name := strings.ReplaceAll(strings.TrimSuffix(word(s), ".ko"), "-", "_")
	if !moduleName.MatchString(name) {
		return name, fmt.Errorf("%q is not the name of one kernel module; write it like ip_vs, and put any options in a file in /etc/modprobe.d", s)
	}
	return name, nil
}

// ParseKernelModules returns the modules sorted, each once.
func ParseKernelModules(list []string) ([]string, error) {
	modules, err := parseEach(list, ParseKernelModule)
	return sortedSet(modules), errors.Join(err, CheckCount("kernel modules", len(list), MaxKernelModules))
}

// CheckSysctls refuses those that Kubernetes would set back, or not work with, on any cluster.
func CheckSysctls(sysctls map[string]string) error {
	problems := []error{CheckCount("sysctls", len(sysctls), MaxSysctls)}
	for _, name := range slices.Sorted(maps.Keys(sysctls)) {
		if fixed, ok := fixedSysctls[name]; ok && sysctls[name] != fixed.value {
			problems = append(problems, fmt.Errorf("%s can only be %s: %s", name, fixed.value, fixed.why))
		}
	}
	return errors.Join(problems...)
}

// CheckSysctls refuses those that this cluster would set back, or not work with.
func (c Cluster) CheckSysctls(sysctls map[string]string) error {
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(sysctls)) {
		if value, ok := ipv6Sysctls[name]; ok && c.PodCIDR.Addr().Is6() && sysctls[name] != value {
			problems = append(problems, fmt.Errorf("%s can only be %s in an IPv6 cluster: %s", name, value, forPods))
		}
		if field, ok := kubeProxySysctls[name]; ok && c.KubeProxy && !c.patchesKubeProxy(field) {
			problems = append(problems, fmt.Errorf("kube-proxy sets %s whenever it starts; set conntrack.%s in a KubeProxyConfiguration among kubeadm_patches, to 0 if kube-proxy is to leave it alone", name, field))
		}
	}
	return errors.Join(problems...)
}

func (c Cluster) patchesKubeProxy(field string) bool {
	return slices.ContainsFunc(c.KubeadmPatches, func(p Patch) bool {
		return p.Kind == "KubeProxyConfiguration" && strings.Contains(p.JSON, `"`+field+`":`)
	})
}

func (k Kernel) validate() error {
	problems := []error{CheckSysctls(k.Sysctls), CheckCount("kernel modules", len(k.Modules), MaxKernelModules)}
	for _, name := range slices.Sorted(maps.Keys(k.Sysctls)) {
		problems = append(problems, normal(name, ParseSysctlName), normal(k.Sysctls[name], ParseSysctlValue))
	}
	for _, module := range k.Modules {
		problems = append(problems, normal(module, ParseKernelModule))
	}
	return errors.Join(problems...)
}
