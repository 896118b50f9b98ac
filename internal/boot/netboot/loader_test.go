package netboot

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// directoryWith makes files that each hold their own name.
func directoryWith(t *testing.T, files string) string {
	dir := t.TempDir()
	for name := range strings.FieldsSeq(files) {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(name), 0o600))
	}
	return dir
}

func wantLoaders(t *testing.T, c Config, want string) {
	t.Helper()
	found, err := readLoaders(c)
	must(t, err)
	if got := strings.TrimSpace(string(found["undionly.kpxe"]) + " " + string(found["snponly.efi"]) + " " + string(found["snponly-arm64.efi"])); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEachDistributionsLoadersAreFound(t *testing.T) {
	for name, c := range map[string]struct{ want, others string }{
		"Debian 12":          {"undionly.kpxe snponly.efi", "ipxe.pxe ipxe.efi undionly.kkpxe"},
		"later Debian names": {"undionly.kpxe ipxe-amd64.efi ipxe-arm64.efi", ""},
		"Fedora":             {"undionly.kpxe ipxe-snponly-x86_64.efi arm64-efi/snponly.efi", "ipxe-x86_64.efi ipxe-i386.efi"},
		"openSUSE":           {"undionly.kpxe ipxe-x86_64.efi snp-arm64.efi", ""},
		"Arch":               {"ipxe.pxe x86_64/ipxe.efi", "ipxe-arch.pxe x86_64/ipxe-arch.efi i386/ipxe.efi"},
	} {
		t.Run(name, func(t *testing.T) {
			wantLoaders(t, Config{IPXEDirectories: []string{filepath.Join(t.TempDir(), "absent"), directoryWith(t, c.want+" "+c.others)}}, c.want)
		})
	}
}

func TestAGivenLoaderComesFirstAndThenEachDirectory(t *testing.T) {
	wantLoaders(t, Config{
		Loaders:         map[Firmware][]byte{"uefi-amd64": []byte("given")},
		IPXEDirectories: []string{directoryWith(t, "ipxe.pxe snponly.efi"), directoryWith(t, "undionly.kpxe ipxe-arm64.efi")},
	}, "ipxe.pxe given ipxe-arm64.efi")
}
