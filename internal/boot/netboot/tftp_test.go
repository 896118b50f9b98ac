package netboot

import (
	"net"
	"net/http"
	"net/netip"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/testenv"
)

const readLoader = "\x00\x0152-54-00-00-00-0a/snponly.efi\x00octet\x00"

// firmware speaks TFTP a packet at a time.
type firmware struct {
	*testing.T
	conn *net.UDPConn
}

func onLoopback(t *testing.T) firmware {
	conn, err := listenUDP(loopback, 0)
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	return firmware{t, conn}
}

func (f firmware) say(to netip.AddrPort, packet string) {
	f.Helper()
	_, err := f.conn.WriteToUDPAddrPort([]byte(packet), to)
	must(f, err)
}

func (f firmware) hear() (packet string, from netip.AddrPort) {
	f.Helper()
	must(f, f.conn.SetReadDeadline(time.Now().Add(time.Minute)))
	buffer := make([]byte, 1500)
	n, from, err := f.conn.ReadFromUDPAddrPort(buffer)
	must(f, err)
	return string(buffer[:n]), from
}

// download acknowledges the options of one transfer, and ignores all others.
func (f firmware) download(transfer netip.AddrPort, blockSize int) (content string) {
	f.Helper()
	for block, last := byte(0), false; ; block++ {
		f.say(transfer, string([]byte{0, 4, 0, block}))
		if last {
			return content
		}
		for {
			packet, from := f.hear()
			if data, ok := strings.CutPrefix(packet, string([]byte{0, 3, 0, block + 1})); ok && from == transfer {
				content, last = content+data, len(data) < blockSize
				break
			}
		}
	}
}

func TestCurlFetchesALoader(t *testing.T) {
	curl := testenv.Tool(t, "curl")
	l, _ := startOnLoopback(t)
	url := "tftp://" + netip.AddrPortFrom(loopback, l.Ports().TFTP).String() + "/snponly.efi"
	for name, flags := range map[string][]string{
		"its own options":      nil,
		"no options":           {"--tftp-no-options"},
		"blocks too small":     {"--tftp-blksize", "8"},
		"blocks too large":     {"--tftp-blksize", "65464"},
		"an empty final block": {"--tftp-blksize", "550"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := exec.CommandContext(t.Context(), curl, append(flags, "-sS", "--noproxy", "*", "--max-time", "60", url)...).CombinedOutput()
			if err != nil || string(got) != contentOf("snponly.efi") {
				t.Errorf("got %d bytes %.80q, %v", len(got), got, err)
			}
		})
	}
}

func TestUEFIAsksForTheSizeAndThenTwiceForTheFile(t *testing.T) {
	l, _ := startOnLoopback(t)
	server := netip.AddrPortFrom(loopback, l.Ports().TFTP)
	const options = "blksize\x001468\x00windowsize\x004\x00"
	probe := onLoopback(t)
	probe.say(server, readLoader+"tsize\x000\x00"+options)
	granted, transfer := probe.hear()
	if granted != "\x00\x06blksize\x001408\x00tsize\x005500\x00" {
		t.Errorf("the size came as %q", granted)
	}
	probe.say(transfer, "\x00\x05\x00\x08User aborted the transfer\x00")

	f := onLoopback(t)
	f.say(server, readLoader+options)
	f.say(server, readLoader+options)
	granted, transfer = f.hear()
	if granted != "\x00\x06blksize\x001408\x00" {
		t.Errorf("the file began with %q", granted)
	}
	twin := transfer
	for twin == transfer {
		_, twin = f.hear()
	}
	if got := f.download(transfer, 1408); got != contentOf("snponly.efi") {
		t.Errorf("got %d bytes", len(got))
	}
	f.say(twin, "\x00\x05\x00\x05unknown transfer\x00")
	must(t, l.Close())
	if n := l.Progress(knownMAC).LoaderFetches; n != 1 {
		t.Errorf("that counted as %d fetches", n)
	}
}

func TestARequestOverTheLimitIsLeftToBeRepeated(t *testing.T) {
	l, base := startOnLoopback(t)
	server, f := netip.AddrPortFrom(loopback, l.Ports().TFTP), onLoopback(t)
	for range maxClientTransfers + 1 {
		f.say(server, readLoader)
	}
	await(t, l, func(Progress) bool {
		_, metrics := fetch(t, http.MethodGet, base+"/metrics", nil)
		return strings.Contains(metrics, `liveboot_refused_connections_total{port="tftp"} 1`)
	})
	// By the time that a block comes again, an error would have come too.
	for open, again := map[netip.AddrPort]bool{}, false; !again || len(open) < maxClientTransfers; {
		packet, from := f.hear()
		if !strings.HasPrefix(packet, "\x00\x03") {
			t.Fatalf("got %q, at which firmware gives up", packet)
		}
		again, open[from] = again || open[from], true
		t.Cleanup(func() { f.say(from, "\x00\x05\x00\x00\x00") })
	}
}
