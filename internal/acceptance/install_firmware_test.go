//go:build linux

package acceptance

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab"
)

func TestAccInstallDefault(t *testing.T) {
	rack := lab.Machines("c1", "vm")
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
		s.survivesPowerCycle("vm")
	})
}

func TestAccInstallUEFI(t *testing.T) {
	rack := lab.Machines("c1", "vm")
	rack[1].Firmware = lab.UEFI
	s := newScenario(t, "terraform", rack)
	stopServer := s.serve()
	s.Nodes["vm"].EnableInstall = nil
	bootedByOwnEntry := func() {
		s.Helper()
		s.equal("the entry that booted", s.on("vm", `efibootmgr | grep -o "^Boot$(efibootmgr | sed -n 's/^BootCurrent: //p')[^)]*)" | cut -c 11-`), "Flatcar (liveboot)")
		s.equal("liveboot's entries", s.on("vm", "efibootmgr | grep -c liveboot"), "1")
	}

	s.stage("the netboot outlasts a minute without the boot server", func() {
		finish := s.startApply()
		console := func() string {
			text, _ := os.ReadFile(rack[1].ConsoleLog()) // it is not there before the first boot
			return string(text)
		}
		s.eventually("iPXE to fetch the OS", func() error {
			if !strings.Contains(console(), "pxe_image.cpio.gz") {
				return errors.New("it has not asked for the initrd")
			}
			return nil
		})
		stopServer()
		time.Sleep(time.Minute)
		if strings.Contains(console(), "initramfs:") {
			s.Fatal("the boot server was stopped too late to matter")
		}
		stopServer = s.serve()
		finish()
		s.installNetwork()
		s.equal("the starts of iPXE", fmt.Sprint(strings.Count(console(), "iPXE initialising devices")), "1")
		s.equal("boots, of the installer and of the installed system", fmt.Sprint(s.report("vm").Boots), "2")
	})
	s.stage("the installed system boots by an entry of its own", func() {
		s.runs("vm", "installed")
		bootedByOwnEntry()
		s.planIsEmpty()
	})
	s.stage("and returns from a power cycle with no boot server", func() {
		stopServer()
		s.survivesPowerCycle("vm")
		bootedByOwnEntry()
	})
	s.stage("destroy removes it", func() {
		s.serve()
		s.succeed("destroy", "-auto-approve")
		s.isRetired("vm", 0)
	})
}

func (s *scenario) survivesPowerCycle(name string) {
	s.Helper()
	before := s.mark(name)
	s.ipmitool(name, "power", "off")
	s.ipmitool(name, "power", "on")
	s.rejoins(name, before)
}
