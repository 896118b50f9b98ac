package ignition_test

import (
	"slices"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/ignition"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func TestOnlyALiveBootGetsTheArgumentsForItsRoot(t *testing.T) {
	var c spec.Cluster
	var n spec.Node
	n.KernelArgs = []string{"rootflags=size=80%", "console=ttyS1", "rootfstype=btrfs", "rootdelay=5"}
	id := "systemd.machine_id=" + ignition.MachineID(c, n)

	if got, want := ignition.InstalledKernelArgs(c, n), []string{id, "console=ttyS1", "rootdelay=5"}; !slices.Equal(got, want) {
		t.Errorf("an installed system gets %q, want %q", got, want)
	}
	want := []string{"flatcar.first_boot=1", id, "rootflags=size=80%", "console=ttyS1", "rootfstype=btrfs", "rootdelay=5"}
	if got := ignition.KernelArgs(c, n); !slices.Equal(got, want) {
		t.Errorf("a live boot gets %q, want %q", got, want)
	}
}
