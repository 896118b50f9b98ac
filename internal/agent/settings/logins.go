//go:build linux

package settings

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/reload"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/self"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// Logins go in containerd's main file, which alone serves token authentication, mirrors, the
// pause image and kubeadm's pulls. containerd 1.7 would let an imported file replace the whole table.

var configVersion = regexp.MustCompile(`(?m)^\s*version\s*=\s*(\d+)`)

// withLogins returns that file as it is, and as it is to be.
func withLogins(logins map[string]spec.RegistryLogin) (present, wanted string, err error) {
	text, err := os.ReadFile(nodeapi.ContainerdConfig)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return "", "", err
	}
	config, _ := nodeapi.CutLogins(string(text))
	if len(logins) == 0 {
		return string(text), config, nil
	}
	if config == "" {
		config = "version = 2\n"
	}
	plugin := "io.containerd.cri.v1.images"
	switch version := configVersion.FindStringSubmatch(config); {
	case version == nil || version[1] == "1":
		return "", "", errors.New(nodeapi.ContainerdConfig + " has config version 1, and registry logins need version 2 or later")
	case version[1] == "2":
		plugin = "io.containerd.grpc.v1.cri"
	}
	var tables strings.Builder
	for _, host := range slices.Sorted(maps.Keys(logins)) {
		auth := base64.StdEncoding.EncodeToString([]byte(logins[host].Username + ":" + logins[host].Password))
		if host == spec.DockerHub {
			host = "registry-1.docker.io"
		}
		fmt.Fprintf(&tables, "[plugins.%q.registry.configs.%q.auth]\nauth = %q\n", plugin, host, auth)
	}
	return string(text), nodeapi.WithLogins(config, tables.String()), nil
}

func putLogins(logins map[string]spec.RegistryLogin, declared []string) error {
	present, wanted, err := withLogins(logins)
	switch {
	// A plan refuses such a file beside logins, so this run is about to drop it.
	case slices.Contains(declared, nodeapi.ContainerdConfig):
		return nil
	case err != nil || present == wanted:
		return err
	case len(logins) > 0:
		if err := tryConfig(wanted); err != nil {
			return err
		}
	}
	if err := reload.Note(nodeapi.ContainerdConfig); err != nil {
		return err
	}
	if _, earlier := nodeapi.CutLogins(present); earlier == "" {
		return sys.WriteFile(nodeapi.ContainerdConfig, wanted, 0o600)
	}
	return replaceAndZero(nodeapi.ContainerdConfig, wanted, len(present))
}

// replaceAndZero leaves no earlier login in the free blocks of a disk that is never erased, such as a host's.
func replaceAndZero(path, content string, earlierSize int) error {
	earlier, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer earlier.Close()
	if err := sys.WriteFile(path, content, 0o600); err != nil {
		return err
	}
	_, err = earlier.Write(make([]byte, earlierSize))
	return errors.Join(err, earlier.Sync())
}

// tryConfig asks containerd, since the file may have a table for the same registry already.
// Its complaint is not passed on, as that may quote the file.
func tryConfig(config string) error {
	const trial = self.Run + "/containerd-trial.toml"
	defer os.Remove(trial)
	if err := sys.WriteFile(trial, config, 0o600); err != nil {
		return err
	}
	// Relative imports are not found from here, so the file must also pass without the logins to be blamed on them.
	if sys.ExitCode(sys.Do("containerd", "--config", trial, "config", "dump")) <= 0 {
		return nil
	}
	bare, _ := nodeapi.CutLogins(config)
	if err := sys.WriteFile(trial, bare, 0o600); err != nil || sys.Do("containerd", "--config", trial, "config", "dump") != nil {
		return err
	}
	return errors.New("containerd refuses " + nodeapi.ContainerdConfig + " with the registry logins, so it was left as it is; remove any login of its own for the same registry")
}

// SecretPaths are the files outside the store that hold a login. The second is made from the first.
func SecretPaths(n self.Node) []string {
	if len(loadOrZero[system](systemPath(n)).Logins) == 0 {
		return nil
	}
	return []string{nodeapi.ContainerdConfig, "/etc/containerd/config-nvidia.toml"}
}
