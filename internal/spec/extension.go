package spec

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"
)

// KubernetesExtension names the system extension that every node has.
const KubernetesExtension = "kubernetes"

var (
	extensionName    = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,62}$`)
	extensionVersion = regexp.MustCompile(`^[vV]?([0-9][0-9A-Za-z._+-]{0,62})$`)
)

// ParseExtensionName takes the name of a system extension in the bakery.
func ParseExtensionName(s string) (string, error) {
	name := strings.ToLower(word(s))
	if name == KubernetesExtension {
		return "", errors.New("every node has this extension, at kubernetes_version; remove it here")
	}
	if !extensionName.MatchString(name) {
		return "", fmt.Errorf("%q is not the name of an extension; write it as in its image's file name, like tailscale", s)
	}
	return name, nil
}

// ParseExtensionVersion takes a version, with or without "v".
func ParseExtensionVersion(s string) (string, error) {
	parts := extensionVersion.FindStringSubmatch(word(s))
	if parts == nil {
		return "", fmt.Errorf("%q is not one version of an extension; write it as in its image's file name, like 1.80.0", s)
	}
	return parts[1], nil
}

// AllExtensions maps each extension that a node has to its version.
func (c Cluster) AllExtensions() map[string]string {
	all := map[string]string{KubernetesExtension: c.KubernetesVersion}
	maps.Copy(all, c.Extensions)
	return all
}
