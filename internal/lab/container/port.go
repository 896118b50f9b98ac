//go:build linux

package container

import (
	"context"
	_ "embed"
	"fmt"
	"os/exec"
)

//go:embed port.sh
var portScript string

func (m *Machine) plug(ctx context.Context) error {
	return run(context.WithoutCancel(ctx), "bash", "-c", portScript, "port.sh", "plug", m.Name, m.MAC())
}

func (m *Machine) unplug(ctx context.Context) error {
	return run(context.WithoutCancel(ctx), "bash", "-c", portScript, "port.sh", "unplug", m.Name)
}

func run(ctx context.Context, name string, args ...string) error {
	if output, err := exec.CommandContext(ctx, name, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", name, err, output)
	}
	return nil
}
