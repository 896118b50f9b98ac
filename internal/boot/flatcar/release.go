// Package flatcar locates, downloads, verifies and caches the files of Flatcar
// releases and the system extension images that go with them.
package flatcar

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// The files of a release.
const (
	KernelFile    = "flatcar_production_pxe.vmlinuz"
	InitrdFile    = "flatcar_production_pxe_image.cpio.gz"
	DiskImageFile = "flatcar_production_image.bin.bz2"
)

const bakery = "https://extensions.flatcar.org/extensions"

// Release is one version of Flatcar, with where to get it and whom to trust.
type Release struct {
	Channel string `json:"channel"`
	Version string `json:"version"`
	// Architecture is amd64 or arm64.
	Architecture string `json:"architecture"`
	// Mirror replaces the channel's download site, unless it is empty.
	Mirror string `json:"mirror,omitempty"`
	// SigningKey is an armoured OpenPGP key that replaces Flatcar's own.
	SigningKey string `json:"signing_key,omitempty"`
	// CABundle holds PEM certificates to trust beside the system's.
	CABundle string `json:"ca_bundle,omitempty"`
}

// ReleaseOf returns the release that a node boots.
func ReleaseOf(c spec.Cluster, n spec.Node) Release {
	return Release{
		Channel:      c.OSChannel,
		Version:      n.EffectiveOSVersion(c),
		Architecture: n.Architecture,
		Mirror:       c.Mirrors.OS,
		SigningKey:   c.OSSigningKey,
		CABundle:     c.CABundle,
	}
}

// URL returns where one of the release's files is published. Its signature has
// the same URL, with ".sig" appended.
func (r Release) URL(file string) string {
	site := cmp.Or(r.Mirror, "https://"+r.Channel+".release.flatcar-linux.net")
	return join(site, r.Architecture+"-usr", r.Version, file)
}

// Extension is one version of a system extension image.
type Extension struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	// Architecture is amd64 or arm64.
	Architecture string `json:"architecture"`
	// Mirror replaces Flatcar's sysext bakery, unless it is empty.
	Mirror string `json:"mirror,omitempty"`
	// CABundle holds PEM certificates to trust beside the system's.
	CABundle string `json:"ca_bundle,omitempty"`
	// bare is true if the file's name has no "v" before the version.
	bare bool
}

// ExtensionOf returns one of a node's extensions, for its processor.
func ExtensionOf(c spec.Cluster, n spec.Node, name string) Extension {
	return Extension{
		Name:         name,
		Version:      spec.Managed{Cluster: c, Node: n}.WantedExtensions()[name],
		Architecture: n.Architecture,
		Mirror:       c.Mirrors.Extensions,
		CABundle:     c.CABundle,
	}
}

// URL returns where the image is published.
func (e Extension) URL() string { return join(cmp.Or(e.Mirror, bakery), e.FileName()) }

// FileName returns the image's name, in which amd64 is spelled as systemd does.
func (e Extension) FileName() string {
	architecture := e.Architecture
	if architecture == "amd64" {
		architecture = "x86-64"
	}
	version := strings.TrimPrefix(e.Version, "v")
	if !e.bare {
		version = "v" + version
	}
	return fmt.Sprintf("%s-%s-%s.raw", e.Name, version, architecture)
}

func (e Extension) sumsURL() string { return join(cmp.Or(e.Mirror, bakery), e.Name, "SHA256SUMS") }

func join(site string, path ...string) string {
	return strings.TrimRight(site, "/") + "/" + strings.Join(path, "/")
}

var plainName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._+-]*$`)

// checkName guards a value that becomes part of a URL and of a path. A standing
// boot server takes these from its clients, so they may not have been parsed.
func checkName(what, value string) error {
	if !plainName.MatchString(value) {
		return fmt.Errorf("%q is not a valid %s: use letters, digits, dots and dashes", value, what)
	}
	return nil
}
