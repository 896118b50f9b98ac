//go:build linux

package onnode

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

const (
	// liveReserve is for the image of /usr, the files in /, and the OS's own programs. It is not
	// measured, because pods that fill a node must fit again after its next boot.
	liveReserve = "1Gi"
	// shutdownPeriod is the most that Ubuntu's unattended-upgrades lets logind wait.
	shutdownPeriod = 30 * time.Second
	criticalPeriod = 10 * time.Second
)

// kubelet is the node's, as it is about to start.
type kubelet struct {
	dir, dropIn string
	flags       []string
	live        bool
	runsPods    func() bool
}

// configuration is the part of a KubeletConfiguration that the defaults set, or that rules one of them out.
type configuration struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`

	SystemReserved      reserve  `json:"systemReserved,omitzero"`
	KubeReserved        reserve  `json:"kubeReserved,omitzero"`
	MemoryManagerPolicy string   `json:"memoryManagerPolicy,omitempty"`
	Enforced            []string `json:"enforceNodeAllocatable,omitempty"`

	ShutdownGracePeriod              string     `json:"shutdownGracePeriod,omitempty"`
	ShutdownGracePeriodCriticalPods  string     `json:"shutdownGracePeriodCriticalPods,omitempty"`
	ShutdownGracePeriodByPodPriority []struct{} `json:"shutdownGracePeriodByPodPriority,omitempty"`

	ServerTLSBootstrap bool   `json:"serverTLSBootstrap,omitempty"`
	TLSCertFile        string `json:"tlsCertFile,omitempty"`

	FeatureGates map[string]bool `json:"featureGates,omitempty"`
}

type reserve struct {
	Memory string `json:"memory,omitempty"`
}

func readConfiguration(path string) (c configuration, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return c, err
	}
	if err := yaml.Unmarshal(text, &c); err != nil {
		return c, fmt.Errorf("reading %s: %w", path, err)
	}
	return c, nil
}

// prepare writes the wanted defaults to a file that overrides kubeadm's. So it leaves out what the user has
// set by ways that the provider does not see, such as kubeadm's directory of patches or the kubelet's flags.
func (k kubelet) prepare(wanted []string) (ours configuration, err error) {
	theirs, err := readConfiguration(k.dir + "/config.yaml")
	if errors.Is(err, fs.ErrNotExist) {
		return ours, nil // the node has yet to join
	} else if err != nil {
		return ours, err
	}
	// With a --config of the user's, the file that was read is not the one in force.
	wants := func(d spec.KubeletDefault) bool { return slices.Contains(wanted, string(d)) && !k.hasFlag("config") }
	ours.APIVersion, ours.Kind = spec.APIVersion(spec.KubeletConfiguration), spec.KubeletConfiguration
	if wants(spec.ReservedMemory) && k.live && !k.reservesMemory(theirs) && k.reserveEvictsNothing() {
		ours.SystemReserved.Memory = liveReserve
	}
	if wants(spec.GracefulShutdown) && !k.settlesShutdown(theirs) {
		ours.ShutdownGracePeriod, ours.ShutdownGracePeriodCriticalPods = shutdownPeriod.String(), criticalPeriod.String()
	}
	if wants(spec.VerifiedCertificate) && !k.settlesCertificate(theirs) {
		err = k.keepServing()
		ours.ServerTLSBootstrap = err == nil
	}
	text, errText := yaml.Marshal(ours)
	if errText != nil {
		return ours, errText
	}
	return ours, errors.Join(err, sys.WriteFile(k.dropIn, string(text), 0o644))
}

// reserveEvictsNothing is false until the next boot on a node whose pods were admitted without it. A kubelet
// that restarts rejects those that no longer fit, and lowers the limit of the cgroup that holds them all.
func (k kubelet) reserveEvictsNothing() bool {
	earlier, _ := readConfiguration(k.dropIn)
	return earlier.SystemReserved.Memory != "" || !k.runsPods()
}

// reservesMemory counts the static memory manager, which refuses to start unless the reserves add up to its own.
// It also counts an enforced reserve, which would become a limit on the OS.
func (k kubelet) reservesMemory(c configuration) bool {
	return c.SystemReserved.Memory != "" || c.KubeReserved.Memory != "" || c.MemoryManagerPolicy == "Static" ||
		slices.Contains(c.Enforced, "system-reserved") || strings.Contains(strings.Join(k.values("enforce-node-allocatable"), ","), "system-reserved") ||
		k.hasFlag("system-reserved", "reserved-memory") || strings.Contains(strings.Join(k.values("kube-reserved"), ","), "memory=")
}

func (k kubelet) settlesShutdown(c configuration) bool {
	period, _ := time.ParseDuration(c.ShutdownGracePeriod)
	return period != 0 || len(c.ShutdownGracePeriodByPodPriority) > 0 || k.disables(c, "GracefulNodeShutdown")
}

func (k kubelet) settlesCertificate(c configuration) bool {
	return c.ServerTLSBootstrap || c.TLSCertFile != "" || k.hasFlag("rotate-server-certificates", "tls-cert-file", "cert-dir") ||
		k.disables(c, "RotateKubeletServerCertificate") || k.hasUsersCertificate()
}

// disables is for a feature in beta, without which the kubelet refuses the settings that use it.
func (k kubelet) disables(c configuration, feature string) bool {
	for _, gate := range []string{feature, "AllBeta"} {
		on, set := c.FeatureGates[gate]
		for pair := range strings.SplitSeq(strings.Join(k.values("feature-gates"), ","), ",") {
			if value, found := strings.CutPrefix(pair, gate+"="); found {
				on, _ = strconv.ParseBool(value)
				set = true
			}
		}
		if set {
			return !on
		}
	}
	return false
}

func (k kubelet) hasFlag(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return len(k.values(name)) > 0 })
}

// values has one for each use of a flag.
func (k kubelet) values(flag string) (values []string) {
	for i, word := range k.flags {
		name, value, joined := strings.Cut(strings.Trim(word, `"'`), "=")
		if strings.ReplaceAll(name, "_", "-") != "--"+flag {
			continue
		}
		if !joined && i+1 < len(k.flags) {
			value = k.flags[i+1]
		}
		values = append(values, strings.Trim(value, `"'`))
	}
	return values
}
