//go:build linux

package attach

import (
	"errors"
	"fmt"
	"os"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/disk"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/keep"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/self"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
)

// rescueInstalled is for a live boot of a node that was installed, whose system is about to be replaced or removed.
func rescueInstalled(n self.Node) (warnings []string, err error) {
	if record, err := n.Record(); err != nil || !record.Declared.Install || !self.IsLive() {
		return nil, err
	}
	l, err := disk.List()
	if err != nil {
		return nil, err
	}
	partitions, err := l.Partitions()
	if err != nil {
		return nil, err
	}
	for _, p := range partitions {
		if p.Name != "ROOT" {
			continue
		}
		if ours, err := p.Disk.HasOS(n); err != nil {
			return nil, err
		} else if ours {
			return rescueRoot(n, p)
		}
	}
	return nil, nil
}

func rescueRoot(n self.Node, p disk.Partition) (warnings []string, err error) {
	const root = self.Run + "/installed"
	if filesystem, err := p.Probe("TYPE"); err != nil || filesystem == "" {
		return nil, err
	}
	if !sys.IsMountPoint(root) {
		// A taint must still cure a node whose system is damaged.
		if err := errors.Join(os.MkdirAll(root, 0o700), p.Expose(), sys.Do("mount", "-o", "nosuid,nodev,noexec", p.Node, root)); err != nil {
			return []string{fmt.Sprintf("the installed system could not be searched for workloads' data: %v", err)}, nil
		}
	}
	warnings, err = keep.Rescue(n, root)
	return warnings, errors.Join(err, sys.Do("umount", root))
}
