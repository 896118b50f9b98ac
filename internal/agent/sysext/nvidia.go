//go:build linux

package sysext

import (
	_ "embed"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
)

// The extension nvidia-runtime starts containerd on a file of its own, which knows of no mirror or pause image.
const (
	nvidiaDropIn = "/usr/lib/systemd/system/containerd.service.d/10-nvidia.conf"
	nvidiaConfig = "/etc/containerd/config-nvidia.toml"
	mainConfig   = "/etc/containerd/config.toml"
	ownDropIn    = "/run/systemd/system/containerd.service.d/20-liveboot-nvidia.conf"
)

var (
	//go:embed files/nvidia.conf
	ownDropInText string
	//go:embed files/nvidia.toml
	nvidiaTables string

	version2 = regexp.MustCompile(`(?m)^\s*version\s*=\s*2\b`)
	// TOML lets no table be defined twice.
	nvidiaClash = regexp.MustCompile(`(?m)^\s*\[.*\.containerd(\s*\]|\.runtimes\.["']?nvidia)`)
)

// followNvidia has containerd call BeforeContainerd while that extension is merged, and restarts it when it comes or goes.
func followNvidia() error {
	merged := sys.Exists(nvidiaDropIn)
	if merged == sys.Exists(ownDropIn) {
		return nil
	}
	var err error
	if merged {
		err = sys.WriteFile(ownDropIn, ownDropInText, 0o644)
	} else {
		err = os.Remove(ownDropIn)
	}
	if err != nil {
		return err
	}
	if err := sys.Do("systemctl", "daemon-reload"); err != nil {
		return err
	}
	// Containers outlive it. At boot it is ordered after the caller, so waiting for it would never end.
	return sys.Do("systemctl", "--no-block", "try-restart", "containerd.service")
}

// BeforeContainerd makes the file of nvidia-runtime from containerd's main one, unless the user has declared it.
func BeforeContainerd() error {
	declared, err := declaredPaths()
	if err != nil || slices.Contains(declared, nvidiaConfig) {
		return err
	}
	config, err := os.ReadFile(mainConfig)
	if err != nil {
		return err
	}
	// It may hold a registry's password, and so is for root alone.
	return sys.WriteFile(nvidiaConfig, withNvidia(string(config)), 0o600)
}

// withNvidia adds the runtime, but not to a user's file that has its own say on runtimes, or another format.
func withNvidia(config string) string {
	if !version2.MatchString(config) || nvidiaClash.MatchString(config) {
		return config
	}
	return strings.TrimRight(config, "\n") + "\n" + nvidiaTables
}
