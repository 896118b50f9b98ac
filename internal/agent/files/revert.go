//go:build linux

package files

import (
	"maps"
	"slices"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/self"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// Saved is a part of the declared files, as it once was.
type Saved struct{ Plain, Secret []spec.File }

// Save returns the declared and secret files that lie at or below these paths.
func Save(n self.Node, paths []string) (Saved, error) {
	within := func(set string) ([]spec.File, error) {
		stored, err := load(n, set)
		return slices.DeleteFunc(slices.Collect(maps.Values(stored)), func(f spec.File) bool { return !spec.IsWithin(f.Path, paths...) }), err
	}
	plain, err := within(plainSet)
	if err != nil {
		return Saved{}, err
	}
	secret, err := within(secretSet)
	return Saved{plain, secret}, err
}

// Revert declares the saved files again, and leaves the others as they are.
func Revert(n self.Node, saved Saved) error {
	for set, files := range map[string][]spec.File{plainSet: saved.Plain, secretSet: saved.Secret} {
		stored, err := load(n, set)
		if err != nil {
			return err
		}
		// A path may have moved to the other set since.
		for _, f := range slices.Concat(saved.Plain, saved.Secret) {
			delete(stored, f.Path)
		}
		if err := store(setsOf(n), set, slices.AppendSeq(files, maps.Values(stored))); err != nil {
			return err
		}
	}
	return Sync(n)
}
