//go:build linux

// Package programs installs what the agent brings with it, on a node that booted with another release's.
package programs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/self"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/persist"
)

const (
	running = "/proc/self/exe"
	// The script takes the agent from here. The link leads to a file that is named by its digest.
	stored = self.Mount + "/agent/current"
	units  = "/etc/systemd/system/"
)

// Digest returns the SHA-256 of the running agent.
var Digest = sync.OnceValues(func() (string, error) { return sys.Digest(running) })

// Install can be cut short. The agent is stored first, as the new script is of no use without it.
func Install(n self.Node) error {
	if n.IsOpen() && !n.Hosted {
		if err := Store(n); err != nil {
			return fmt.Errorf("storing the agent: %w", err)
		}
	}
	assets, err := persist.Files(n.Config)
	if err != nil {
		return err
	}
	for _, asset := range assets {
		if asset.Path != persist.ConfigPath || n.Hosted {
			if err := update(asset); err != nil {
				return err
			}
		}
	}
	if !n.Hosted {
		if err := updateUnits(); err != nil {
			return err
		}
	}
	return sys.Relink(persist.ProgramPath, persist.ScriptPath)
}

// Revision is 0 until Install has run to its end on a node of the first release.
func Revision(n self.Node) int {
	if target, _ := os.Readlink(persist.ScriptPath); target != persist.ProgramPath || n.IsOpen() && !n.Hosted && !sys.Exists(stored) {
		return 0
	}
	return nodeapi.Revision
}

// Store puts the running agent on the mounted partition, unless a newer release has been at work there.
func Store(n self.Node) error {
	if record, err := n.Record(); err == nil && record.Revision > nodeapi.Revision {
		return fmt.Errorf("the node's programs have revision %d, and this provider knows only revision %d; upgrade the provider", record.Revision, nodeapi.Revision)
	}
	digest, err := Digest()
	if err != nil {
		return err
	}
	path := filepath.Join(filepath.Dir(stored), digest)
	if found, _ := sys.Digest(path); found != digest {
		if err := sys.CopyFile(running, path, 0o755); err != nil {
			return err
		}
	}
	if err := sys.Relink(digest, stored); err != nil {
		return err
	}
	others, _ := filepath.Glob(filepath.Dir(stored) + "/*")
	for _, other := range others {
		if other != path && other != stored {
			err = errors.Join(err, os.Remove(other))
		}
	}
	return err
}

func isCurrent(asset persist.Asset) bool {
	present, _ := os.ReadFile(asset.Path)
	return string(present) == string(asset.Content)
}

func update(asset persist.Asset) error {
	if isCurrent(asset) {
		return nil
	}
	return sys.WriteFile(asset.Path, string(asset.Content), asset.Mode)
}

func updateUnits() error {
	// The flag remembers that a reload is owed, should this be cut short.
	const owed = self.Run + "/reload-units"
	for _, unit := range persist.Units() {
		assets := []persist.Asset{{Path: units + unit.Name, Mode: 0o644, Content: []byte(unit.Contents)}}
		for _, dropIn := range unit.DropIns {
			assets = append(assets, persist.Asset{Path: units + unit.Name + ".d/" + dropIn.Name, Mode: 0o644, Content: []byte(dropIn.Contents)})
		}
		for _, asset := range assets {
			if len(asset.Content) == 0 || isCurrent(asset) {
				continue
			}
			if err := errors.Join(sys.WriteFile(owed, "", 0o644), update(asset)); err != nil {
				return err
			}
		}
	}
	if !sys.Exists(owed) {
		return nil
	}
	if err := sys.Do("systemctl", "daemon-reload"); err != nil {
		return err
	}
	return os.Remove(owed)
}
