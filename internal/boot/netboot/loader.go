package netboot

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/insomniacslk/dhcp/iana"
)

// Firmware is a kind of firmware that needs a loader of its own.
type Firmware string

// ParseFirmware takes bios, uefi-amd64 or uefi-arm64.
func ParseFirmware(s string) (Firmware, error) {
	for _, l := range allLoaders {
		if Firmware(s) == l.firmware {
			return l.firmware, nil
		}
	}
	return "", fmt.Errorf("%.20q is not a kind of firmware; use %s, %s or %s", s, biosLoader.firmware, x64Loader.firmware, armLoader.firmware)
}

// loader is the build of iPXE for one kind of firmware.
type loader struct {
	firmware Firmware
	// name is what clients ask for, whatever the file is called on disk.
	name string
	// alias is what a site's DHCP server, set up for Matchbox, may call it.
	alias string
	// architecture is spelt as in flatcar.Release.
	architecture string
	// files are the names that distributions use, best first. The builds that
	// drive the card through the firmware work with the most cards.
	files []string
}

var (
	biosLoader = &loader{"bios", "undionly.kpxe", "undionly.kpxe.0", "amd64", []string{"undionly.kpxe", "ipxe.pxe"}}
	x64Loader  = &loader{"uefi-amd64", "snponly.efi", "ipxe.efi", "amd64", []string{
		"snponly.efi", "ipxe-snponly-x86_64.efi", "ipxe.efi", "ipxe-x86_64.efi", "ipxe-amd64.efi", "x86_64/ipxe.efi",
	}}
	armLoader = &loader{"uefi-arm64", "snponly-arm64.efi", "ipxe-arm64.efi", "arm64", []string{
		"snponly-arm64.efi", "arm64-efi/snponly.efi", "ipxe-arm64.efi", "snp-arm64.efi",
	}}
	allLoaders = []*loader{biosLoader, x64Loader, armLoader}
)

// loaderFor returns nil for firmware that cannot boot Flatcar.
func loaderFor(arch iana.Arch) *loader {
	switch arch {
	case iana.INTEL_X86PC:
		return biosLoader
	// RFC 4578 and the IANA registry disagree on which of 7 and 9 is x86-64,
	// and firmware sends both.
	case iana.EFI_X86_64, iana.EFI_BC, iana.EFI_X86_64_HTTP:
		return x64Loader
	case iana.EFI_ARM64, iana.EFI_ARM64_HTTP:
		return armLoader
	}
	return nil
}

// readLoaders returns the content of each loader by name, even beside an error.
// Serving from memory means that no name from the network ever reaches the file system.
func readLoaders(c Config) (map[string][]byte, error) {
	found := map[string][]byte{}
	var wanted []string
	var problems []error
	for _, l := range allLoaders {
		wanted = append(wanted, l.name)
		data := c.Loaders[l.firmware]
		if data == nil {
			var err error
			data, err = l.find(c.IPXEDirectories)
			problems = append(problems, err)
		}
		if len(data) > 0 {
			found[l.name], found[l.alias] = data, data
		}
	}
	if err := cmp.Or(problems...); err != nil || len(found) > 0 {
		return found, err
	}
	return nil, fmt.Errorf("there is none of %s in %s: install your distribution's ipxe package, name the directory that has them, or give a loader's URL and digest (ipxe_loaders, or --ipxe-loader)",
		strings.Join(wanted, ", "), strings.Join(c.IPXEDirectories, " or "))
}

// find returns nil if no directory has the loader.
func (l *loader) find(dirs []string) ([]byte, error) {
	for _, dir := range dirs {
		for _, file := range l.files {
			data, err := os.ReadFile(filepath.Join(dir, file))
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, fmt.Errorf("reading the iPXE directory: %w", err)
			}
			if len(data) > 0 {
				return data, nil
			}
		}
	}
	return nil, nil
}
