// Package userdata renders the configuration of machines that do not netboot,
// and that read it from their hosting provider. It does no I/O.
package userdata

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"

	"sigs.k8s.io/yaml"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/ignition"
	"github.com/liveboot/terraform-provider-liveboot/internal/kubeadm"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

const (
	installPath     = spec.ProgramDirectory + "/install-packages"
	defaultPackages = "https://pkgs.k8s.io/core:/stable:"
)

//go:embed install-packages.sh
var installScript string

// cloudConfig is the part of cloud-init's schema that is used.
type cloudConfig struct {
	Hostname string `json:"hostname,omitempty"`
	// Users are mappings, apart from the word "default".
	Users      []json.RawMessage `json:"users,omitempty"`
	CACerts    caCerts           `json:"ca_certs,omitzero"`
	WriteFiles []writeFile       `json:"write_files"`
	RunCmd     [][]string        `json:"runcmd"`
}

type caCerts struct {
	Trusted []string `json:"trusted"`
}

type writeFile struct {
	Path        string `json:"path"`
	Permissions string `json:"permissions"`
	Content     string `json:"content"`
}

// Packages returns a cloud-config that installs containerd and Kubernetes on
// Debian or Ubuntu, and joins nothing. It holds no secret.
func Packages(c spec.Cluster) (string, error) {
	config := packagesConfig(c)
	return config.render()
}

func packagesConfig(c spec.Cluster) (config cloudConfig) {
	config.write(append(ignition.ContainerdFiles(c), spec.File{Path: installPath, Mode: 0o755, Content: installScript}))
	repository := fmt.Sprintf("%s/v1.%d/deb", cmp.Or(c.Mirrors.Packages, defaultPackages), spec.Minor(c.KubernetesVersion))
	install := []string{installPath, repository, c.KubernetesVersion}
	if kubeadm.UsesIPv6(c, "") {
		install = append(install, "ipv6")
	}
	config.RunCmd = [][]string{install}
	if c.CABundle != "" {
		config.CACerts.Trusted = []string{c.CABundle}
	}
	return config
}

// write replaces an earlier file of the same path.
func (c *cloudConfig) write(files []spec.File) {
	for _, f := range files {
		c.WriteFiles = slices.DeleteFunc(c.WriteFiles, func(earlier writeFile) bool { return earlier.Path == f.Path })
		c.WriteFiles = append(c.WriteFiles, writeFile{Path: f.Path, Permissions: fmt.Sprintf("%04o", uint32(f.Mode)), Content: f.Content})
	}
}

// addCore gives the provider the same login as on the other nodes.
func (c *cloudConfig) addCore(keys []string) error {
	core, err := json.Marshal(struct {
		Name  string   `json:"name"`
		Shell string   `json:"shell"`
		Sudo  string   `json:"sudo"`
		Keys  []string `json:"ssh_authorized_keys"`
	}{"core", "/bin/bash", "ALL=(ALL) NOPASSWD:ALL", keys})
	c.Users = []json.RawMessage{json.RawMessage(`"default"`), core}
	return err
}

func (c *cloudConfig) render() (string, error) {
	text, err := yaml.Marshal(c)
	return "#cloud-config\n" + string(text), err
}
