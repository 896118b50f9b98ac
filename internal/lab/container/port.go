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
	m.cable.Lock()
	defer m.cable.Unlock()
	if err := run(context.WithoutCancel(ctx), "bash", "-c", portScript, "port.sh", "plug", m.Name, m.MAC()); err != nil {
		return err
	}
	return m.SetLink(!m.linkCut)
}

func (m *Machine) unplug(ctx context.Context) error {
	m.cable.Lock()
	defer m.cable.Unlock()
	return run(context.WithoutCancel(ctx), "bash", "-c", portScript, "port.sh", "unplug", m.Name)
}

// cutLink holds for later boots too, each of which gets a new port.
func (m *Machine) cutLink(cut bool) error {
	m.cable.Lock()
	defer m.cable.Unlock()
	m.linkCut = cut
	return m.SetLink(!cut)
}

func run(ctx context.Context, name string, args ...string) error {
	if output, err := exec.CommandContext(ctx, name, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", name, err, output)
	}
	return nil
}
