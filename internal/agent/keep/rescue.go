//go:build linux

package keep

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/self"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/persist"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func ownPaths(c nodeapi.Config) []string {
	paths := slices.Clone(c.Paths)
	for _, v := range c.Volumes {
		paths = append(paths, v.Path)
	}
	return paths
}

// Rescue copies to the partition what an installed system, mounted at root, has in directories that it did not keep and
// that are kept now. There is some if the node was down when the apply began, and so could not move it.
func Rescue(n self.Node, root string) (warnings []string, err error) {
	text, err := os.ReadFile(root + persist.ConfigPath)
	if err != nil {
		return nil, nil //nolint:nilerr // the system has never booted
	}
	old, err := persist.DecodeConfig(text)
	if err != nil {
		return []string{fmt.Sprintf("the installed system could not be searched for workloads' data: %v", err)}, nil
	}
	kept := slices.Concat(ownPaths(old), movedIn(root), spec.KubernetesDirectories)
	if old.Revision > 0 {
		kept = append(kept, spec.DataDirectories...)
	}
	var s survey
	for _, path := range slices.Concat(kept, spec.SystemDirectories) {
		s.skipped = append(s.skipped, root+path)
	}
	var trees []string
	for _, dir := range dataDirs(ownPaths(n.Config)) {
		if spec.IsWithin(dir, slices.Concat(kept, trees)...) || !isDirectory(root+dir) {
			continue
		}
		for _, tree := range s.data(root + dir) {
			trees = append(trees, strings.TrimPrefix(tree, root))
		}
	}
	warnings = warnOfOlderData(trees)
	if err := copyHomeFrom(root, trees); err != nil {
		return nil, fmt.Errorf("the installed system has workloads' data, which could not be moved to the persistent partition: %w. Make room under %s", err, self.Mount)
	}
	// Workloads use the copy from now on, unless this is an installer. After that, the old system may yet boot again.
	if !n.IsInstaller() {
		for _, tree := range trees {
			if err := noteMovedIn(root, tree); err != nil {
				return warnings, err
			}
		}
	}
	return warnings, nil
}
