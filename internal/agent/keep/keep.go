//go:build linux

// Package keep gives directories their place on the partition, and moves there what they held.
package keep

import (
	"errors"
	"fmt"
	"slices"
	"syscall"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/self"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// Home returns where the partition has a path.
func Home(path string) string {
	if spec.IsWithin(path, spec.KubernetesDirectories...) {
		return self.Mount + path
	}
	return self.Mount + "/paths" + path
}

// dataDirs lists the directories that are kept for workloads, each after any that it lies in.
func dataDirs(own []string) []string {
	dirs := slices.DeleteFunc(slices.Concat(spec.DataDirectories, own), func(dir string) bool { return spec.IsWithin(dir, spec.KubernetesDirectories...) })
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// AtBoot puts the kept directories in place, before anything uses them. What a
// fresh OS has in them never replaces what the partition has, but for the seeds.
func AtBoot(n self.Node) (warnings []string, err error) {
	if err := dropOldSeeds(n.Seeds); err != nil {
		warnings = append(warnings, fmt.Sprintf("a file that no Ignition snippet writes any longer could not be removed: %v", err))
	}
	// An installed system may boot once more after data has moved for its successor.
	for _, dir := range dataDirs(slices.Concat(n.Paths, moved())) {
		// Someone has mounted a disk of their own there, or it is kept already.
		if sys.Device(dir) != 0 && !sys.IsOnRoot(dir) && !slices.Contains(n.Paths, dir) || sys.SameFile(dir, Home(dir)) {
			continue
		}
		more, err := keepAtBoot(n, dir)
		// Nothing can be written to an /opt that is read-only, and so nothing lost there.
		if warnings = append(warnings, more...); errors.Is(err, syscall.EROFS) && isLinked(dir) && !slices.Contains(n.Paths, dir) {
			warnings = append(warnings, err.Error())
		} else if err != nil {
			return warnings, err
		}
	}
	for _, dir := range spec.KubernetesDirectories {
		if slices.ContainsFunc(n.Volumes, func(v nodeapi.Mount) bool { return v.Path == dir }) {
			continue
		}
		if err := Expose(dir); err != nil {
			return warnings, err
		}
	}
	if err := keepJournal(); err != nil {
		warnings = append(warnings, fmt.Sprintf("the journal is not kept: %v", err))
	}
	return warnings, nil
}

func keepAtBoot(n self.Node, dir string) (warnings []string, err error) {
	s, err := newSurvey(dir)
	if err != nil {
		return nil, err
	}
	// A link is followed, and is no data.
	if !isDirectory(dir) {
		return nil, s.expose(dir)
	}
	if hasUsedRoot(n) && !spec.IsWithin(dir, slices.Concat(moved(), n.Paths)...) {
		return keepUsed(n, s, dir)
	}
	trees := s.missingFromHome(dir, n.Seeds)
	// A fresh OS has only what each brings. Workloads' data must show even so.
	if err := copyHome(trees); err != nil {
		warnings, trees = []string{notMoved(dir, err).Error()}, nil
	}
	return warnings, replace(dir, trees, func() error { return s.expose(dir) })
}

func notMoved(dir string, err error) error {
	return fmt.Errorf("what %s holds could not be moved to the persistent partition: %w", dir, err)
}
