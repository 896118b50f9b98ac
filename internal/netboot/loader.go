package netboot

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/insomniacslk/dhcp/iana"
)

// loader is the build of iPXE for one kind of firmware.
type loader struct {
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
	biosLoader = &loader{"undionly.kpxe", "undionly.kpxe.0", "amd64", []string{"undionly.kpxe", "ipxe.pxe"}}
	x64Loader  = &loader{"snponly.efi", "ipxe.efi", "amd64", []string{"snponly.efi", "ipxe-snponly-x86_64.efi", "ipxe.efi", "ipxe-x86_64.efi"}}
	armLoader  = &loader{"snponly-arm64.efi", "ipxe-arm64.efi", "arm64", []string{"snponly-arm64.efi", "arm64-efi/snponly.efi", "ipxe-arm64.efi"}}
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

// readLoaders returns the content of each loader by name. Serving from memory
// means that no name from the network ever reaches the file system.
func readLoaders(dir string) (map[string][]byte, error) {
	found := map[string][]byte{}
	var wanted []string
	for _, l := range []*loader{biosLoader, x64Loader, armLoader} {
		wanted = append(wanted, l.name)
		for _, file := range l.files {
			data, err := os.ReadFile(filepath.Join(dir, file))
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, fmt.Errorf("reading the iPXE directory: %w", err)
			}
			if len(data) > 0 {
				found[l.name], found[l.alias] = data, data
				break
			}
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("the iPXE directory %s is missing or holds none of %s: install your distribution's ipxe package, or name the directory that has them", dir, strings.Join(wanted, ", "))
	}
	return found, nil
}
