//go:build linux

package sys

import "slices"

// Shred zeroes each file in these trees, where they exist. Many disks cannot discard, and zeroing a whole one takes hours.
func Shred(paths ...string) error {
	paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !Exists(path) })
	if len(paths) == 0 {
		return nil
	}
	return Do("find", append(paths, "-xdev", "-type", "f", "-exec", "shred", "--iterations", "0", "--zero", "{}", "+")...)
}
