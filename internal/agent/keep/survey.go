//go:build linux

package keep

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/moby/sys/mountinfo"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// survey knows what in a directory is no data of a workload's, and so stays where it is.
type survey struct {
	// carried are the OS's directories and others' mounts, which must still show once the partition is mounted over them.
	carried []string
	// skipped are those and Kubernetes' directories.
	skipped []string
}

func newSurvey(dir string) (s survey, err error) {
	mounts, err := mountinfo.GetMounts(mountinfo.PrefixFilter(dir))
	if err != nil {
		return s, err
	}
	others := slices.Clone(spec.SystemDirectories)
	for _, m := range mounts {
		others = append(others, m.Mountpoint)
	}
	slices.Sort(others)
	for _, path := range others {
		if path != dir && spec.IsWithin(path, dir) && !spec.IsWithin(path, s.carried...) && !spec.IsWithin(path, spec.KubernetesDirectories...) {
			s.carried = append(s.carried, path)
		}
	}
	s.skipped = slices.Concat(s.carried, spec.KubernetesDirectories)
	return s, nil
}

func (s survey) isSkipped(path string) bool {
	return slices.Contains(s.skipped, path) || filepath.Base(path) == sys.Staged || filepath.Base(path) == sys.Trash
}

func (s survey) hasSkipped(dir string) bool {
	return slices.ContainsFunc(s.skipped, func(path string) bool { return spec.IsWithin(path, dir) })
}

// data lists the largest trees of a directory that hold something, and nothing that is skipped.
func (s survey) data(path string) (trees []string) {
	switch {
	case s.isSkipped(path), !sys.Exists(path), isEmpty(path):
		return nil
	case !s.hasSkipped(path):
		return []string{path}
	}
	for _, child := range children(path) {
		trees = append(trees, s.data(child)...)
	}
	return trees
}

// missingFromHome lists the seeds, and the largest trees that the partition lacks. A directory of persist_paths
// is filled only once, or a file of the OS's that was deleted there would return with each boot.
func (s survey) missingFromHome(path string, seeds []string) (trees []string) {
	home := Home(path)
	switch {
	case s.isSkipped(path), !sys.Exists(path):
		return nil
	case slices.Contains(seeds, path), !s.hasSkipped(path) && !sys.Exists(home):
		return []string{path}
	case !isDirectory(path), sys.Exists(home) && !isDirectory(home):
		return nil
	case !spec.IsWithin(path, spec.DataDirectories...) && sys.Exists(home):
		return slices.DeleteFunc(slices.Clone(seeds), func(seed string) bool { return !spec.IsWithin(seed, path) || !sys.Exists(seed) })
	}
	for _, child := range children(path) {
		trees = append(trees, s.missingFromHome(child, seeds)...)
	}
	return trees
}

func children(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir) // a file has none
	for _, entry := range entries {
		paths = append(paths, dir+"/"+entry.Name())
	}
	return paths
}

func isDirectory(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

// isEmpty is true only for a directory that could be read.
func isEmpty(path string) bool {
	entries, err := os.ReadDir(path)
	return isDirectory(path) && err == nil && len(entries) == 0
}
