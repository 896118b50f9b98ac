//go:build linux

package sysext

import (
	"errors"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
)

// link is where systemd-sysext finds an extension, until the next boot.
func link(name string) string { return "/run/extensions/" + name + ".raw" }

func merge() error {
	for name, sha256 := range Stored() {
		if err := sys.Relink(imagePath(name, sha256), link(name)); err != nil {
			return err
		}
	}
	return refresh(setUp)
}

// refresh merges what is linked, and calls a function before systemd learns of the units, which it may start at once.
func refresh(beforeUnits func() error) error {
	if err := noteOwnRules(); err != nil {
		return err
	}
	err := swap()
	if err == nil {
		err = errors.Join(beforeUnits(), sys.Do("systemctl", "daemon-reload"))
	}
	// A connection that arrives while /usr is swapped finds no unit to serve it,
	// and systemd then closes the port for good.
	if sys.UnitProperty("sshd.socket", "ActiveState") == "failed" {
		err = errors.Join(err, sys.Do("systemctl", "--no-block", "restart", "sshd.socket"))
	}
	return err
}

func swap() error {
	help, _ := sys.Run("systemd-sysext", "--help")
	var args []string
	// A systemd that lacks one of these options always behaves so.
	for _, option := range []string{"--no-reload", "--always-refresh=yes"} {
		if name, _, _ := strings.Cut(option, "="); strings.Contains(help, name) {
			args = append(args, option)
		}
	}
	return sys.Do("systemd-sysext", append(args, "refresh")...)
}

// setUp gives the merged extensions what they would have had from an earlier stage of the boot.
func setUp() error {
	return errors.Join(keepOptWritable(), applyRules(), followNvidia())
}
