package nodeapi

import (
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// Orders for the settings that a node keeps, and sets again at every boot.
type (
	// SetKeys makes these the keys that liveboot has authorized for a user, and revokes any that it authorized before.
	SetKeys struct {
		User string
		Keys []string
		// Former are revoked too, unless they are among Keys.
		Former []string
	}
	// PutSettings replaces the system's settings. Until a Reload, only the time servers and the mirrors are in effect.
	PutSettings struct {
		// Digest is shown in the status.
		Digest string
		Files  []spec.File
		// Former are files that boot data may have written. One that is not among Files is removed wherever it turns up.
		Former []spec.File
		// Spared are paths to leave alone.
		Spared []string
		// Logins are by host. For one that is nil, the node keeps what it has.
		Logins map[string]*spec.RegistryLogin
	}
	// Reload has the programs that read a file only at their start read the changed ones again. It is apart from
	// the orders that change them, so that a file with which a service does not start holds up no correction.
	Reload struct{}
	// TuneKernel loads the modules and then sets the sysctls. One that was dropped gets its earlier value back.
	TuneKernel struct{ Kernel spec.Kernel }
)

func (SetKeys) isOrder()     {}
func (PutSettings) isOrder() {}
func (Reload) isOrder()      {}
func (TuneKernel) isOrder()  {}

// Settings describes what those orders have left on a node.
type Settings struct {
	// Keys are those that liveboot has authorized. A host has none unless it was given a password.
	Keys []string `json:"keys,omitempty"`
	// System and Kernel are digests.
	System string `json:"system,omitempty"`
	Kernel string `json:"kernel,omitempty"`
	// Logins maps a host to the digest of its login.
	Logins map[string]string `json:"logins,omitempty"`
	// Changed names each file, sysctl or module that is no longer as it was set.
	Changed []string `json:"changed,omitempty"`
}

const (
	// ReaderOf comes before the path of a changed file, in Changed, while its service has yet to be restarted.
	ReaderOf = "the service that reads "
	// ContainerdConfig is containerd's main file.
	ContainerdConfig = "/etc/containerd/config.toml"
	// ProxyVariables is a file of NAME=VALUE lines, on a node that has a proxy.
	ProxyVariables = "/etc/liveboot/proxy.env"
	// CAFiles matches those of the cluster's CAs.
	CAFiles = "/etc/ssl/certs/liveboot-*.pem"

	// The logins stand between these lines in ContainerdConfig.
	loginsBegin = "\n# liveboot keeps the registries' logins from here\n"
	loginsEnd   = "# to here.\n"
)

// CutLogins parts the text of ContainerdConfig from the tables of its logins.
func CutLogins(text string) (config, tables string) {
	head, rest, _ := strings.Cut(text, loginsBegin)
	tables, tail, _ := strings.Cut(rest, loginsEnd)
	if tail != "" && !strings.HasSuffix(head, "\n") {
		head += "\n"
	}
	return head + tail, tables
}

// WithLogins reverses CutLogins.
func WithLogins(config, tables string) string {
	if tables == "" {
		return config
	}
	return config + loginsBegin + tables + loginsEnd
}
