//go:build linux

package acceptance

import (
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab"
)

// TestAccInstallExtras uses the embedded boot server, which is all that
// installed nodes need.
func TestAccInstallExtras(t *testing.T) {
	rack := lab.Machines("c1", "w1")
	rack[1].Disks = []lab.Disk{{Serial: "native", Size: 40 * lab.GiB, SectorSize: 4096}, {Serial: "system", Size: 60 * lab.GiB}}
	s := newScenario(t, "terraform", rack)
	w1 := s.Nodes["w1"]
	s.Nodes["c1"].EnableInstall, w1.EnableInstall = nil, nil
	w1.PersistPaths = []string{"/var/app"}
	s.Cluster.Extensions = map[string]string{"greeter": "1.0"}

	s.stage("a disk with 4096-byte sectors is refused for the OS, unwritten", func() {
		unchanged := s.unchanged("w1", 0, 1)
		s.mentions(s.applyFails(), "worker w1", "4096-byte sectors", "install_disk")
		unchanged()
	})

	s.stage("but may hold the partition", func() {
		w1.InstallDisk = rack[1].Disks[1].ByID()
		s.bringUp()
		s.runs("w1", "installed")
		s.equal("w1's disk", s.attribute("w1", "disk"), rack[1].Disks[0].ByID())
		s.equal("the extension", s.on("w1", "cat /usr/share/greeter-version; systemctl is-active greeter"), "1.0\nactive")
		s.planIsEmpty()
	})

	s.stage("a persisted path and an extension outlast a reinstall", func() {
		s.plantSecret()
		s.on("w1", "echo kept >/var/app/state; sync")
		s.taintReimages("w1", "set boot pxe", s.mark("w1"), "c1")
		s.equal("what is left", s.on("w1", "cat /var/app/state /usr/share/greeter-version"), "kept\n1.0")
	})

	s.stage("extensions change and go with no reboot", func() {
		untouched := s.untouched("c1", "w1")
		s.Cluster.Extensions["greeter"] = "v2.0"
		s.apply()
		s.equal("the version", s.on("w1", "cat /usr/share/greeter-version"), "2.0")
		s.Cluster.Extensions = nil
		s.apply()
		s.equal("what is left", s.on("w1", "ls -d /usr/share/greeter* /opt/greeter /persist/extensions/greeter/current 2>/dev/null || true"), "")
		untouched()
		s.planIsEmpty()
	})

	s.stage("a bad signature boots nothing", func() {
		untouched := s.untouched("c1", "w1")
		s.Cluster.OSSigningKey = s.read("testdata/stranger.asc")
		s.taint("w1")
		s.mentions(s.applyFails(), "worker w1", "signature")
		untouched()
		if !isServing(s.node("w1")) {
			s.Error("w1 was taken out of service")
		}
	})
}
