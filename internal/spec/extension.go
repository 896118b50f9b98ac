package spec

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

const (
	// KubernetesExtension names the system extension that every node has.
	KubernetesExtension = "kubernetes"
	// KeepalivedExtension is on the controllers of a cluster with a virtual IP.
	KeepalivedExtension = "keepalived"
)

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

func checkExtensions(extensions map[string]string) error {
	problems := []error{CheckCount("extensions", len(extensions), MaxExtensions)}
	for _, name := range slices.Sorted(maps.Keys(extensions)) {
		problems = append(problems, normal(name, ParseExtensionName), normal(extensions[name], ParseExtensionVersion))
	}
	return errors.Join(problems...)
}

// ExtensionsOf maps each extension that the cluster gives a node of this role to its version.
// WantedExtensions has those of the node and its pool too.
func (c Cluster) ExtensionsOf(role Role) map[string]string {
	all := map[string]string{KubernetesExtension: c.KubernetesVersion}
	maps.Copy(all, c.Extensions)
	switch {
	case c.VirtualIP.IsValid() && role == Controller:
		all[KeepalivedExtension] = cmp.Or(all[KeepalivedExtension], DefaultKeepalivedVersion)
	case c.VirtualIP.IsValid():
		delete(all, KeepalivedExtension)
	}
	return all
}

// WantedExtensions maps the name of each extension that the node is to have to its version.
func (n Managed) WantedExtensions() map[string]string { return n.over(n.Cluster.ExtensionsOf(n.Role)) }

// CheckExtensionCount holds a node to the limit, wherever its extensions are declared.
func (n Managed) CheckExtensionCount() error {
	return CheckCount("extensions with the pool's and the cluster's", len(n.over(n.Cluster.Extensions)), MaxExtensions)
}

// over lays the pool's extensions over the cluster's, and the node's own over those.
func (n Managed) over(clusters map[string]string) map[string]string {
	all := map[string]string{}
	for _, layer := range []map[string]string{clusters, n.Cluster.Pools[n.Pool].Extensions, n.Extensions} {
		maps.Copy(all, layer)
	}
	return all
}
