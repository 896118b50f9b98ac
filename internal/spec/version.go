package spec

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var release = regexp.MustCompile(`^[vV]?((0|[1-9]\d{0,5})\.(0|[1-9]\d{0,5})\.(?:0|[1-9]\d{0,5}))$`)

// ParseKubernetesVersion takes a full release number, with or without "v".
func ParseKubernetesVersion(s string) (string, error) {
	parts := release.FindStringSubmatch(word(s))
	if parts == nil {
		return "", fmt.Errorf("%q is not a Kubernetes release; give all three numbers, like 1.36.8", s)
	}
	if parts[2] != "1" || Minor(parts[1]) < MinKubernetesMinor {
		return parts[1], fmt.Errorf("version %s of Kubernetes is not supported; use 1.%d.0 or a later 1.x release", parts[1], MinKubernetesMinor)
	}
	return parts[1], nil
}

// Minor returns the second number of a release, such as v1.36.8, or 0 if it has none.
func Minor(version string) int {
	_, rest, _ := strings.Cut(version, ".")
	digits, _, _ := strings.Cut(rest, ".")
	minor, _ := strconv.Atoi(digits)
	return minor
}

// CheckUpgrade refuses a change of Kubernetes that kubeadm cannot make.
func CheckUpgrade(from, to string) error {
	switch step := Minor(to) - Minor(from); {
	case step < 0:
		return fmt.Errorf("kubernetes_version cannot change from %s to %s: an older minor version may not read what a newer one has stored; stay on 1.%d", from, to, Minor(from))
	case step > 1:
		return fmt.Errorf("kubernetes_version cannot change from %s to %s: no minor version may be skipped; apply a release of 1.%d first", from, to, Minor(from)+1)
	}
	return nil
}

// ParseOSVersion takes a full Flatcar release number, with or without "v".
func ParseOSVersion(s string) (string, error) {
	if w := strings.ToLower(word(s)); strings.HasPrefix(w, "current") || w == "latest" {
		return "", fmt.Errorf("%q would let any reboot change a node's OS; give a release number, like 4757.2.4", s)
	}
	parts := release.FindStringSubmatch(word(s))
	if parts == nil {
		return "", fmt.Errorf("%q is not a Flatcar release; give all three numbers, like 4757.2.4", s)
	}
	return parts[1], nil
}

// ParseOSChannel takes a Flatcar channel, with or without "flatcar-" before it.
func ParseOSChannel(s string) (string, error) {
	s = strings.TrimPrefix(strings.ToLower(word(s)), "flatcar-")
	return oneOf("a Flatcar channel", s, "stable", "beta", "alpha", "lts")
}

// EffectiveOSVersion returns the Flatcar release that the node boots.
func (n Node) EffectiveOSVersion(c Cluster) string {
	if n.OSVersion != "" {
		return n.OSVersion
	}
	return c.OSVersion
}
