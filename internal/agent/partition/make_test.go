//go:build linux

package partition

import (
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/disk"
)

func TestRoomIsLeftForAnOSWhereItIsNeededOrCostsLittle(t *testing.T) {
	const mib, gib = disk.MiB, disk.GiB
	for _, c := range []struct {
		disk, size int64
		needsRoom  bool
		start, end int64
	}{
		{31*gib + 512, 0, false, mib, 31*gib - mib},
		{31 * gib, 0, true, 16 * gib, 31*gib - mib},
		{32 * gib, 0, false, 16 * gib, 32*gib - mib},
		{40 * gib, 5 * gib, false, 16 * gib, 21 * gib},
		{40 * gib, 24 * gib, false, mib, 24*gib + mib},
	} {
		if start, end := bounds(disk.Device{Size: c.disk}, c.size, c.needsRoom); start != c.start || end != c.end {
			t.Errorf("%+v gave %d to %d", c, start, end)
		}
	}
}
