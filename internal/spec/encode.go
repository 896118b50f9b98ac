package spec

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// newestFormat is the latest version of the encoded cluster.
const newestFormat = 2

// format is the oldest that can hold the cluster, so that a spec keeps its text
// until it uses something new.
func (c Cluster) format() int {
	poolHasExtensions := slices.ContainsFunc(slices.Collect(maps.Values(c.Pools)), func(p Pool) bool { return len(p.Extensions) > 0 })
	poolHasKernel := slices.ContainsFunc(slices.Collect(maps.Values(c.Pools)), func(p Pool) bool { return !p.Kernel.IsZero() })
	if !c.Proxy.IsZero() || !c.Kernel.IsZero() || poolHasKernel || len(c.RegistryLogins) > 0 {
		return 2
	}
	if len(c.HealthChecks) > 0 || c.HasDroppedAddress || poolHasExtensions || c.SecretsKeyVersion != 0 || c.KubeconfigVersion != 0 {
		return 2
	}
	return 1
}

type encodedCluster struct {
	Format int `json:"format"`
	Cluster
}

// Encode returns the cluster as its spec attribute carries it to the nodes.
func (c Cluster) Encode() string {
	return string(marshal(encodedCluster{Format: c.format(), Cluster: c}))
}

const invalidSpec = "the cluster's spec is not valid; pass it on unchanged, with the same version of the provider:\n%w"

// DecodeCluster reverses Encode, and validates the result.
func DecodeCluster(s string) (Cluster, error) {
	c, err := ReadCluster(s)
	if err != nil {
		return Cluster{}, err
	}
	if err := c.Validate(); err != nil {
		return Cluster{}, fmt.Errorf(invalidSpec, err)
	}
	return c, nil
}

// ReadCluster only reverses Encode. It is for a cluster that exists, which an
// earlier release may have made with values that this one refuses.
func ReadCluster(s string) (Cluster, error) {
	var head struct{ Format int }
	if err := json.Unmarshal([]byte(s), &head); err != nil || head.Format < 1 {
		return Cluster{}, errors.New("this is not a cluster's spec; give the spec attribute of a liveboot_cluster, like liveboot_cluster.main.spec")
	}
	if head.Format > newestFormat {
		return Cluster{}, fmt.Errorf("the cluster's spec has format %d, and this provider reads up to %d; upgrade the provider", head.Format, newestFormat)
	}
	var decoded encodedCluster
	decoder := json.NewDecoder(strings.NewReader(s))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&decoded); err != nil {
		return Cluster{}, fmt.Errorf(invalidSpec, err)
	}
	return decoded.Cluster, nil
}

// Validate reports all that is wrong with the cluster, by attribute.
func (c Cluster) Validate() error {
	var problems []error
	add := func(attribute string, err error) {
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", attribute, err))
		}
	}
	add("id", normal(c.ID, ParseClusterID))
	add("name", normal(c.Name, ParseName))
	add("endpoint", normal(c.Endpoint.Host, ParseAddress))
	add("endpoint", failure(ParseEndpoint(c.Endpoint.On("host"))))
	add("controller_addresses", failure(ParseControllerAddresses(c.ControllerAddresses)))
	add("virtual_ip", c.CheckVirtualIP())
	add("kubernetes_version", normal(c.KubernetesVersion, ParseKubernetesVersion))
	add("os_channel", normal(c.OSChannel, ParseOSChannel))
	add("os_version", normal(c.OSVersion, ParseOSVersion))
	add("ssh_authorized_keys", failure(ParseAuthorizedKeys(c.SSHAuthorizedKeys...)))
	add("pod_cidr", failure(ParsePodCIDR(c.PodCIDR.String())))
	add("service_cidr", failure(ParseServiceCIDR(c.ServiceCIDR.String())))
	add("service_cidr", CheckCIDRs(c.PodCIDR, c.ServiceCIDR))
	add("max_unavailable", CheckMaxUnavailable(c.MaxUnavailable))
	add("pools", CheckPools(c.Pools))
	add("puppet", c.Puppet.Validate())
	add("snapshots_kept", CheckSnapshotsKept(c.SnapshotsKept))
	if c.SnapshotsKept > 0 {
		add("snapshot_interval", normal(c.SnapshotInterval, ParseInterval))
	}
	add("secrets_key_version", CheckCounter(c.SecretsKeyVersion))
	add("kubeconfig_version", CheckCounter(c.KubeconfigVersion))
	add("kubeadm_patches", CheckCount("patches", len(c.KubeadmPatches), MaxPatches))
	for _, patch := range c.KubeadmPatches {
		add("kubeadm_patches", patch.check())
	}
	add("health_checks", CheckCount("health checks", len(c.HealthChecks), MaxHealthChecks))
	for _, check := range c.HealthChecks {
		add("health_checks", check.checkEncoded())
	}
	add("ntp_servers", CheckCount("NTP servers", len(c.NTPServers), MaxNTPServers))
	for _, server := range c.NTPServers {
		add("ntp_servers", normal(server, ParseNTPServer))
	}
	add("mirrors.registries", CheckCount("registries", len(c.Mirrors.Registries), MaxRegistries))
	for _, registry := range slices.Sorted(maps.Keys(c.Mirrors.Registries)) {
		add("mirrors.registries", normal(registry, ParseRegistry))
		add("mirrors.registries", normal(c.Mirrors.Registries[registry], ParseMirror))
	}
	add("proxy", c.Proxy.validate())
	add("sysctls and kernel_modules", c.Kernel.validate())
	add("registry_logins", CheckCount("registries", len(c.RegistryLogins), MaxRegistries))
	for _, host := range c.RegistryLogins {
		add("registry_logins", normal(host, ParseLoginHost))
	}
	add("extensions", checkExtensions(c.Extensions))
	for _, optional := range []struct {
		attribute, value string
		parse            func(string) (string, error)
	}{
		{"os_signing_key", c.OSSigningKey, ParseSigningKey},
		{"ca_bundle", c.CABundle, ParseCABundle},
		{"mirrors.os", c.Mirrors.OS, ParseMirror},
		{"mirrors.packages", c.Mirrors.Packages, ParseMirror},
		{"mirrors.extensions", c.Mirrors.Extensions, ParseMirror},
	} {
		if optional.value != "" {
			add(optional.attribute, failure(optional.parse(optional.value)))
		}
	}
	return errors.Join(problems...)
}

// CheckMaxUnavailable refuses a limit under which no node could ever reboot.
func CheckMaxUnavailable(n int) error {
	if n < 1 {
		return fmt.Errorf("with a limit of %d no node could ever be rebooted; use 1 or more", n)
	}
	return nil
}

// CheckCounter is for a number that the user raises to have something renewed.
func CheckCounter(n int) error {
	if n < 0 {
		return fmt.Errorf("%d is negative; count up from 0", n)
	}
	return nil
}

func failure[T any](_ T, err error) error { return err }

// normal refuses a value that is not as its parser would return it.
func normal(value string, parse func(string) (string, error)) error {
	parsed, err := parse(value)
	if err == nil && parsed != value {
		return fmt.Errorf("%q should be written %q", value, parsed)
	}
	return err
}

// marshal is for this package's plain structs, which cannot fail to encode.
func marshal[T any](value T) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("encoding %s: %v", reflect.TypeFor[T](), err))
	}
	return data
}
