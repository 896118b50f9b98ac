//go:build linux

package sys

import (
	"github.com/moby/sys/mountinfo"
)

// IsMountPoint is false for a path that does not exist.
func IsMountPoint(path string) bool {
	mounted, _ := mountinfo.Mounted(path)
	return mounted
}
