package netboot

import (
	"context"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"github.com/insomniacslk/dhcp/iana"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/flatcar"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/inventory"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

const (
	knownMAC   spec.MAC = "52:54:00:00:00:0a"
	secondMAC  spec.MAC = "52:54:00:00:00:0b"
	strangeMAC spec.MAC = "52:54:00:00:00:ff"

	ignitionConfig = `{"ignition":{"version":"3.4.0"}}`
)

var loopback = netip.MustParseAddr("127.0.0.1")

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("got %q, want it to hold %q", got, want)
	}
}

// contentOf spans several TFTP blocks.
func contentOf(name string) string { return strings.Repeat(name, 500) }

// imageDir stands for the cache, whose verification package bootserver tests.
type imageDir string

func (d imageDir) OSFile(_ context.Context, _ flatcar.Release, name string) (flatcar.File, error) {
	return flatcar.File{Path: filepath.Join(string(d), name), SHA256: "0123", Size: int64(len(contentOf(name)))}, nil
}

// start serves one machine with two ports, and has no loader for arm64.
func start(t *testing.T, c Config) *Listener {
	t.Helper()
	dir := t.TempDir()
	c.IPXEDirectories = []string{dir}
	for _, name := range []string{"undionly.kpxe", "snponly.efi", "ipxe.iso", flatcar.KernelFile, flatcar.InitrdFile} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(contentOf(name)), 0o600))
	}
	store := inventory.New(t.TempDir())
	must(t, store.Put(t.Context(), inventory.Entry{
		MAC: knownMAC, OtherMACs: []spec.MAC{secondMAC}, ClusterID: "c1", Name: "node",
		Release:    flatcar.Release{Version: "4593.2.5", Architecture: "amd64"},
		KernelArgs: []string{"flatcar.first_boot=1", "console=ttyS0"},
		Ignition:   []byte(ignitionConfig),
	}))
	log := slog.New(slog.NewTextHandler(t.Output(), nil))
	l, err := New(store, imageDir(dir), log).Listen(t.Context(), c)
	must(t, err)
	t.Cleanup(func() { must(t, l.Close()) })
	return l
}

// await is for what the server notes only after its last packet is answered.
func await(t *testing.T, l *Listener, done func(Progress) bool) Progress {
	t.Helper()
	for range 1000 {
		if p := l.Progress(knownMAC); done(p) {
			return p
		}
		time.Sleep(10 * time.Millisecond)
	}
	t.Fatalf("the progress stayed at %+v", l.Progress(knownMAC))
	return Progress{}
}

func discover(t testing.TB, mac spec.MAC, arch iana.Arch, more ...dhcpv4.Modifier) *dhcpv4.DHCPv4 {
	t.Helper()
	hw, err := net.ParseMAC(string(mac))
	must(t, err)
	class := "PXEClient:Arch:00000:UNDI:002001"
	if arch == iana.EFI_X86_64_HTTP || arch == iana.EFI_ARM64_HTTP {
		class = "HTTPClient:Arch:00016:UNDI:003001"
	}
	p, err := dhcpv4.NewDiscovery(hw, append([]dhcpv4.Modifier{
		dhcpv4.WithOption(dhcpv4.OptClassIdentifier(class)),
		dhcpv4.WithOption(dhcpv4.OptClientArch(arch)),
	}, more...)...)
	must(t, err)
	return p
}

var (
	asIPXE    = dhcpv4.WithGeneric(dhcpv4.OptionUserClassInformation, []byte("iPXE"))
	asRequest = dhcpv4.WithMessageType(dhcpv4.MessageTypeRequest)
)
