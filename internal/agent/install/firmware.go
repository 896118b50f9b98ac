//go:build linux

package install

import (
	"errors"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/disk"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
)

// bootLabel is that of the installed OS's entry in a UEFI firmware's boot order. Some firmware boots
// no disk without one. flatcar-install -u would add one more with each install, and ahead of the
// network, from which a node without a BMC is installed again.
const bootLabel = "Flatcar (liveboot)"

var (
	bootEntry = regexp.MustCompile(`(?m)^Boot([0-9A-F]{4})[* ] +(.*)`)
	bootOrder = regexp.MustCompile(`(?m)^BootOrder: (\S+)`)
	// Some firmware hides a port behind a path of its own, and only the label tells.
	networkEntry = regexp.MustCompile(`MAC\(|PXE|Pxe|Network|NIC`)
)

// firmware has the numbers of boot entries.
type firmware struct{ own, network, order []string }

func isUEFI() bool { return sys.Exists("/sys/firmware/efi") }

func readFirmware() (firmware, error) {
	text, err := sys.Run("efibootmgr", "--verbose")
	return parseFirmware(text), err
}

func parseFirmware(text string) (f firmware) {
	for _, entry := range bootEntry.FindAllStringSubmatch(text, -1) {
		if strings.HasPrefix(entry[2], bootLabel) {
			f.own = append(f.own, entry[1])
		} else if networkEntry.MatchString(entry[2]) {
			f.network = append(f.network, entry[1])
		}
	}
	if order := bootOrder.FindStringSubmatch(text); order != nil {
		f.order = strings.Split(order[1], ",")
	}
	return f
}

// wantedOrder has the OS first, but for network entries that lead the order.
func (f firmware) wantedOrder() []string {
	others := slices.DeleteFunc(slices.Clone(f.order), func(number string) bool { return slices.Contains(f.own, number) })
	leading := 0
	for leading < len(others) && slices.Contains(f.network, others[leading]) {
		leading++
	}
	return slices.Insert(others, leading, f.own...)
}

func removeBootEntries() error {
	if !isUEFI() {
		return nil
	}
	f, err := readFirmware()
	if err != nil {
		return err
	}
	for _, number := range f.own {
		if err := sys.Do("efibootmgr", "--quiet", "--bootnum", number, "--delete-bootnum"); err != nil {
			return err
		}
	}
	return nil
}

func addBootEntry(d disk.Device) error {
	if !isUEFI() {
		return nil
	}
	loader := `\efi\boot\bootx64.efi`
	if runtime.GOARCH == "arm64" {
		loader = `\efi\boot\bootaa64.efi`
	}
	esp, err := partitionNamed(d, "EFI-SYSTEM")
	if err != nil {
		return err
	}
	if err := removeBootEntries(); err != nil {
		return err
	}
	if err := sys.Do("efibootmgr", "--quiet", "--create-only", "--disk", d.Path, "--part", esp.Number(), "--label", bootLabel, "--loader", loader); err != nil {
		return err
	}
	f, err := readFirmware()
	if err != nil {
		return err
	} else if len(f.own) == 0 {
		return errors.New("it did not keep the new entry")
	}
	return sys.Do("efibootmgr", "--quiet", "--bootorder", strings.Join(f.wantedOrder(), ","))
}
