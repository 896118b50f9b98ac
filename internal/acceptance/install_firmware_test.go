//go:build linux

package acceptance

import (
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab"
)

func TestAccInstallDefault(t *testing.T) {
	rack := machines("c1", "vm")
	rack[1].Firmware = lab.BIOS
	s := newScenario(t, "terraform", rack)
	stopServer := s.serve()
	s.Nodes["vm"].EnableInstall, s.Nodes["vm"].KernelArgs = nil, nil

	s.stage("a machine installs and joins", func() {
		s.bringUp()
		s.runs("vm", "installed")
		s.planIsEmpty()
	})
	s.stage("and returns from a power cycle with no boot server", func() {
		stopServer()
		before := s.mark("vm")
		s.ipmitool("vm", "power", "off")
		s.ipmitool("vm", "power", "on")
		s.rejoins("vm", before)
	})
}

// TestAccInstallOverOldVolumes installs on one half of a mirror that holds a
// volume group, both of which the OS starts by itself.
func TestAccInstallOverOldVolumes(t *testing.T) {
	rack := machines("c1", "vm")
	rack[1].Firmware = lab.UEFI
	rack[1].Disks = []lab.Disk{
		{Serial: "target", Size: 40 * lab.GiB, Transport: "nvme"},
		{Serial: "twin", Size: 40 * lab.GiB, Transport: "nvme"},
		{Serial: "data", Size: 35 * lab.GiB, Transport: "virtio"},
	}
	s := newScenario(t, "terraform", rack)
	vm := s.Nodes["vm"]
	const target, twin = "/dev/disk/by-id/nvme-QEMU_NVMe_Ctrl_target", "/dev/disk/by-id/nvme-QEMU_NVMe_Ctrl_twin"

	s.stage("live", func() {
		s.bringUp()
		s.on("vm", "mdadm --create /dev/md/old --run --assume-clean --bitmap=none --metadata=1.0 --level=1 --raid-devices=2 "+target+" "+twin+
			"; vgcreate ancient /dev/md/old; lvcreate --size 1G --name photos ancient; sync")
	})
	vm.EnableInstall, vm.InstallDisk = nil, target

	s.stage("without consent the node is not even drained", func() {
		untouched, unchanged := s.untouched("vm"), s.unchanged("vm", 0)
		s.mentions(s.applyFails(), "worker vm", "ancient-photos", "raid1", "allow_wipe = true", "install_disk")
		untouched()
		unchanged()
	})

	s.stage("with consent it installs at the first try", func() {
		before := s.mark("vm")
		vm.AllowWipe = true
		s.apply()
		s.isReimaged("vm", before)
		s.runs("vm", "installed")
		s.equal("what rests on the target", s.on("vm", "lsblk -nro TYPE "+target+" | sort -u"), "disk\npart")
		s.mentions(s.on("vm", "mdadm --examine "+twin), "State : clean", "Array State : AA")
		s.planIsEmpty()
	})
}
