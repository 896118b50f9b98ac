//go:build linux

package sys

import (
	"os"
	"time"
)

// AwaitUnit waits until a unit that RunUnit started, perhaps for an earlier caller, has ended.
func AwaitUnit(unit string) {
	for UnitProperty(unit, "LoadState") == "loaded" {
		time.Sleep(200 * time.Millisecond)
	}
}

// RunUnit runs a command in a unit of its own, which goes on if the caller dies, and waits for it.
// Its output and errors replace the file log. The options are systemd-run's.
func RunUnit(unit, log string, options []string, argv ...string) error {
	if err := os.WriteFile(log, nil, 0o600); err != nil {
		return err
	}
	args := []string{"--quiet", "--wait", "--collect", "--unit", unit, "--property", "StandardOutput=append:" + log}
	return Do("systemd-run", append(append(append(args, options...), "--"), argv...)...)
}
