//go:build linux

package acceptance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab"
)

func TestAccNetbootFirmware(t *testing.T) {
	rack := lab.Machines("c1", "bios", "uefi")
	rack[1].Firmware, rack[2].Firmware = lab.BIOS, lab.UEFI
	rack[1].Disks = []lab.Disk{
		{Serial: "stick", Size: 8 * lab.GiB, Transport: "usb"},
		{Serial: "sata", Size: 50 * lab.GiB},
		{Serial: "first", Size: 40 * lab.GiB, Transport: "virtio"},
		{Serial: "second", Size: 10 * lab.GiB, Transport: "virtio", Late: true},
	}
	rack[2].Disks = []lab.Disk{
		{Serial: "small", Size: 40 * lab.GiB, Transport: "nvme", SectorSize: 4096},
		{Serial: "ceph", Size: 90 * lab.GiB, Transport: "nvme"},
		{Serial: "smaller", Size: 10 * lab.GiB, Transport: "nvme", Late: true},
	}
	s := newScenario(t, "terraform", rack)
	s.serve()
	s.onDisk("uefi", 1, makeForeignFilesystem)
	othersOfBIOS, othersOfUEFI := s.unchanged("bios", 0, 1, 3), s.unchanged("uefi", 1, 2)
	// Linux names virtio disks in the order of the bus. It probes NVMe and SATA
	// disks side by side, so those may keep their names however they are arranged.
	kernelName := func() string { return s.on("bios", "findmnt -no SOURCE /persist") }

	s.stage("one apply boots both through proxyDHCP, TFTP and iPXE", func() {
		s.bringUp()
		log := s.read(s.ServerDir() + ".log")
		for name, loader := range map[string]string{"bios": "undionly.kpxe", "uefi": "snponly.efi"} {
			s.mentions(log, strings.ReplaceAll(s.machine(name).MAC(), ":", "-")+"/"+loader, "node="+name+" mac="+s.machine(name).MAC()+" stage=loader")
			s.runs(name, "live")
		}
		s.equal("the firmware", s.on("uefi", "ls -d /sys/firmware/efi")+s.on("bios", "ls -d /sys/firmware/efi || true"), "/sys/firmware/efi")
		s.mentions(s.attribute("bios", "disk"), "virtio-first")
		s.mentions(s.attribute("uefi", "disk"), "small")
		s.planIsEmpty()
	})

	s.stage("both rejoin after a reset, though kernel names have swapped", func() {
		before := map[string]identity{"bios": s.mark("bios"), "uefi": s.mark("uefi")}
		s.equal("the partition's kernel name", kernelName(), "/dev/vda1")
		for name := range before {
			s.do(lab.RearrangeDisks, name)
			s.ipmitool(name, "power", "reset")
		}
		for name, id := range before {
			s.isReimaged(name, id)
		}
		s.equal("the partition's kernel name after the swap", kernelName(), "/dev/vdb1")
		s.planIsEmpty()
		othersOfBIOS()
		othersOfUEFI()
	})
}

func TestAccNetbootBond(t *testing.T) {
	rack := lab.Machines("c1", "vm")
	rack[1].Firmware, rack[1].Trunk = lab.BIOS, true
	s := newScenario(t, "terraform", rack)
	vm := rack[1]
	s.Nodes["vm"].Network = &networkConfig{
		CIDR: vm.Address() + "/24", Gateway: lab.VLANRouterAddress, DNSServers: []string{lab.RouterAddress},
		VLAN: lab.VLAN, MTU: 1400, BondMACs: []string{vm.MAC(), vm.SecondMAC()},
	}
	s.Cluster.Extensions = map[string]string{"greeter": "1.0"}

	s.bringUp()
	s.equal("the SATA disk's name, as udev gives it", s.attribute("vm", "disk"), vm.Disks[0].ByID())
	s.equal("the Node's address", s.node("vm").Status.Addresses[0].Address, vm.Address())
	s.mentions(s.on("vm", "cat /proc/net/bonding/bond0"), "Currently Active Slave", "MII Status: down", vm.MAC(), vm.SecondMAC())
	s.mentions(s.on("vm", fmt.Sprintf("ip -d address show vlan%d", lab.VLAN)), "@bond0", "mtu 1400", "id 100", vm.Address()+"/24", vm.MAC())
	s.mentions(s.on("vm", "cat /etc/resolv.conf"), "nameserver "+lab.RouterAddress)
	if cmdline := s.on("vm", "cat /proc/cmdline"); strings.Contains(cmdline, "config.url") {
		t.Errorf("Ignition needed a network before it had set one up: %s", cmdline)
	}
	s.create(s.sleeper("hello", "first"))
	s.kubectl("wait", "--for=condition=Ready", "--timeout=5m", "pod/hello")
	s.planIsEmpty()

	// Only a virtual machine mounts the images themselves, and so keeps the old one open.
	s.stage("it is destroyed cleanly after an extension is upgraded", func() {
		s.Cluster.Extensions["greeter"] = "2.0"
		s.apply()
		s.greets("vm", "2.0")
		s.succeed("destroy", "-auto-approve")
		s.isRetired("vm", 0)
	})
}
