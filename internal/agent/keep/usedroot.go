//go:build linux

package keep

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/self"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// A system that the first release installed has had workloads write to its root filesystem. There, unlike on
// a fresh OS, the root has the newer data, until that has moved. This file of the root lists what has.
const movedList = "/var/lib/liveboot/moved"

func hasUsedRoot(n self.Node) bool { return n.Revision == 0 && !self.IsLive() }

func moved() []string { return movedIn("") }

func movedIn(root string) []string {
	text, _ := os.ReadFile(root + movedList) // there is none until something has moved
	return slices.DeleteFunc(strings.Split(string(text), "\x00"), func(path string) bool { return path == "" })
}

func noteMoved(tree string) error { return noteMovedIn("", tree) }

func noteMovedIn(root, tree string) error {
	if all := movedIn(root); !spec.IsWithin(tree, all...) {
		return sys.WriteFile(root+movedList, strings.Join(append(all, tree), "\x00"), 0o644)
	}
	return nil
}

// keepUsed moves a directory's data whole, as a mix of old and new files would be of no use. If that
// fails, each tree goes on showing where its latest data is, and a status lists those that are left.
func keepUsed(n self.Node, s survey, dir string) (warnings []string, err error) {
	settled := s
	settled.skipped = slices.Concat(s.skipped, moved(), n.Paths)
	trees := settled.data(dir)
	warnings = warnOfOlderData(trees)
	for _, rest := range settled.missingFromHome(dir, nil) {
		if !spec.IsWithin(rest, trees...) {
			trees = append(trees, rest)
		}
	}
	if err := copyAtBoot(trees); err != nil {
		for _, tree := range moved() {
			if spec.IsWithin(tree, dir) {
				if err := Expose(tree); err != nil {
					return nil, err
				}
			}
		}
		return []string{notMoved(dir, err).Error()}, nil
	}
	return warnings, replace(dir, trees, func() error {
		if err := s.expose(dir); err != nil {
			return err
		}
		return noteMoved(dir)
	})
}

// copyAtBoot leaves to a planned reboot what could take longer than the boot's unit may.
func copyAtBoot(trees []string) error {
	const limit = 4 << 30
	if size, err := Size(trees...); err != nil {
		return err
	} else if size > limit {
		return fmt.Errorf("a boot moves at most %d GiB", limit>>30)
	}
	return copyHome(trees)
}
