package netboot

import (
	"bufio"
	"errors"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"github.com/insomniacslk/dhcp/iana"
	"github.com/vishvananda/netlink"

	"github.com/liveboot/terraform-provider-liveboot/internal/testenv"
)

// isolated runs the test again in a network namespace of its own, and reports
// whether this is that second run.
func isolated(t *testing.T) bool {
	testenv.Root(t)
	if os.Getenv("ISOLATED_TEST") == t.Name() {
		return true
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=2m")
	cmd.Env = append(os.Environ(), "ISOLATED_TEST="+t.Name())
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	out, err := cmd.CombinedOutput()
	if errors.Is(err, os.ErrPermission) {
		testenv.Missing(t, "the right to make network namespaces")
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return false
}

func configure(name, address string) error {
	link, err := netlink.LinkByName(name)
	if err != nil {
		return err
	}
	if address != "" {
		addr, err := netlink.ParseAddr(address)
		if err != nil {
			return err
		}
		if err := netlink.AddrAdd(link, addr); err != nil {
			return err
		}
	}
	return netlink.LinkSetUp(link)
}

// plug cables a new machine to a new interface of the server, and returns a
// socket on that machine. The socket keeps the machine's namespace alive.
func plug(t *testing.T, name, serverAddress, clientAddress string, port int) *net.UDPConn {
	t.Helper()
	var conn *net.UDPConn
	thread, cabled, done := make(chan int, 1), make(chan error), make(chan error, 1)
	go func() {
		// Never unlocked, so that no other goroutine runs in this namespace.
		runtime.LockOSThread()
		err := syscall.Unshare(syscall.CLONE_NEWNET)
		thread <- syscall.Gettid()
		if err = errors.Join(err, <-cabled); err == nil {
			err = configure("eth0", clientAddress)
		}
		if err == nil {
			conn, err = listenOnDevice(port)
		}
		done <- err
	}()
	cabled <- netlink.LinkAdd(&netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: name}, PeerName: "eth0", PeerNamespace: netlink.NsPid(<-thread)})
	must(t, <-done)
	must(t, configure(name, serverAddress))
	t.Cleanup(func() { conn.Close() })
	return conn
}

// listenOnDevice can broadcast, and hear broadcasts, with no address or route.
func listenOnDevice(port int) (*net.UDPConn, error) {
	for _, scope := range []string{"all", "eth0"} {
		name := "/proc/sys/net/ipv4/conf/" + scope + "/rp_filter"
		if value, _ := os.ReadFile(name); string(value) != "0\n" {
			if err := os.WriteFile(name, []byte("0"), 0); err != nil {
				return nil, err
			}
		}
	}
	conn, err := net.ListenUDP("udp4", &net.UDPAddr{Port: port})
	if err != nil {
		return nil, err
	}
	raw, err := conn.SyscallConn()
	if err != nil {
		return nil, err
	}
	controlErr := raw.Control(func(fd uintptr) { err = syscall.BindToDevice(int(fd), "eth0") })
	return conn, errors.Join(controlErr, err)
}

func post(t *testing.T, conn *net.UDPConn, to string, p *dhcpv4.DHCPv4) {
	t.Helper()
	_, err := conn.WriteToUDPAddrPort(p.ToBytes(), netip.MustParseAddrPort(to))
	must(t, err)
}

// ask sends p, again and again as firmware does, until the proxy has answered
// and, if withLease, the site's server too. It fails at a reply to a stranger.
func ask(t *testing.T, conn *net.UDPConn, to string, p *dhcpv4.DHCPv4, withLease bool) (proxy *dhcpv4.DHCPv4, from string) {
	t.Helper()
	buffer := make([]byte, 1500)
	for range 40 {
		post(t, conn, to, p)
		must(t, conn.SetReadDeadline(time.Now().Add(500*time.Millisecond)))
		for proxy == nil || withLease {
			n, source, err := conn.ReadFrom(buffer)
			if err != nil {
				break
			}
			reply, err := dhcpv4.FromBytes(buffer[:n])
			must(t, err)
			switch {
			case reply.OpCode != dhcpv4.OpcodeBootReply:
			case reply.YourIPAddr.IsUnspecified() && reply.ClientHWAddr.String() == string(strangeMAC):
				t.Fatalf("a stranger was answered: %s", reply.Summary())
			case reply.TransactionID != p.TransactionID:
			case reply.YourIPAddr.IsUnspecified():
				proxy, from = reply, source.String()
			default:
				withLease = false
			}
		}
		if proxy != nil && !withLease {
			return proxy, from
		}
	}
	t.Fatalf("from %s: proxy answered %t, lease outstanding %t", to, proxy != nil, withLease)
	return nil, ""
}

func startSiteDHCP(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), testenv.Tool(t, "dnsmasq"), "--no-daemon", "--conf-file=/dev/null", "--port=0",
		"--no-ping", "--leasefile-ro", "--dhcp-range=192.0.2.100,192.0.2.150", "--dhcp-range=198.51.100.100,198.51.100.150")
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	stderr, err := cmd.StderrPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	if line, _ := bufio.NewReader(stderr).ReadString('\n'); !strings.Contains(line, "started") {
		t.Fatalf("dnsmasq said %q", line)
	}
}

const everyone = "255.255.255.255:67"

func TestProxyWorksBesideADHCPServerOnTheSameHost(t *testing.T) {
	testenv.Tool(t, "dnsmasq")
	if !isolated(t) {
		return
	}
	bios := plug(t, "a", "192.0.2.1/24", "", 68)
	relay := plug(t, "b", "198.51.100.1/24", "198.51.100.254/24", 67)
	uefi := plug(t, "c", "203.0.113.1/24", "203.0.113.9/24", 4011)
	startSiteDHCP(t)
	l := start(t, Config{Ports: StandardPorts(8080)})
	check := func(reply *dhcpv4.DHCPv4, from, wantFrom, wantFile string) {
		t.Helper()
		if from != wantFrom || !strings.HasPrefix(from, reply.ServerIPAddr.String()+":") || reply.BootFileName != wantFile {
			t.Errorf("want %s from %s; got from %s: %s", wantFile, wantFrom, from, reply.Summary())
		}
	}

	// The server works in order, so an answer to the stranger would come first.
	post(t, bios, everyone, discover(t, strangeMAC, 0))
	reply, from := ask(t, bios, everyone, discover(t, knownMAC, 0, dhcpv4.WithBroadcast(true)), true)
	check(reply, from, "192.0.2.1:67", "52-54-00-00-00-0a/undionly.kpxe")
	wantText(t, l.Progress(knownMAC).Explain(), "never fetched the iPXE loader")

	relayed := discover(t, secondMAC, 9, dhcpv4.WithGatewayIP(net.IPv4(198, 51, 100, 254)))
	reply, from = ask(t, relay, "198.51.100.1:67", relayed, true)
	check(reply, from, "198.51.100.1:67", "52-54-00-00-00-0b/snponly.efi")

	post(t, uefi, "203.0.113.1:4011", discover(t, strangeMAC, 7, asRequest))
	reply, from = ask(t, uefi, "203.0.113.1:4011", discover(t, knownMAC, 7, asRequest), false)
	check(reply, from, "203.0.113.1:4011", "52-54-00-00-00-0a/snponly.efi")

	reply, from = ask(t, bios, everyone, discover(t, knownMAC, 0, asIPXE), false)
	check(reply, from, "192.0.2.1:67", "http://192.0.2.1:8080/ipxe?mac=52-54-00-00-00-0a")
	wantText(t, l.Progress(knownMAC).Explain(), "ran iPXE")

	for arch, problem := range map[iana.Arch]string{iana.EFI_ARM64: "snponly-arm64.efi", iana.EFI_IA32: "architecture code 6"} {
		post(t, bios, everyone, discover(t, knownMAC, arch))
		await(t, l, func(p Progress) bool { return strings.Contains(p.Explain(), problem) })
	}
}

func TestAnAddressConfinesTheProxyToItsInterface(t *testing.T) {
	if !isolated(t) {
		return
	}
	inside, outside := plug(t, "a", "192.0.2.1/24", "", 68), plug(t, "b", "198.51.100.1/24", "", 68)
	must(t, configure("a", "192.0.2.2/24"))
	l := start(t, Config{Address: netip.MustParseAddr("192.0.2.2"), Ports: StandardPorts(8080)})
	if reply, from := ask(t, inside, everyone, discover(t, knownMAC, 7), false); from != "192.0.2.2:67" || reply.ServerIPAddr.String() != "192.0.2.2" {
		t.Errorf("got from %s: %s", from, reply.Summary())
	}

	post(t, outside, everyone, discover(t, knownMAC, 7))
	ask(t, inside, everyone, discover(t, knownMAC, 7), false)
	must(t, l.Close())
	must(t, outside.SetReadDeadline(time.Now().Add(100*time.Millisecond)))
	if _, from, err := outside.ReadFrom(make([]byte, 1500)); err == nil {
		t.Errorf("%s answered on the other interface", from)
	}
}

func TestNoDiscoverOfABurstIsLost(t *testing.T) {
	if !isolated(t) {
		return
	}
	const burst = 1000
	machines := plug(t, "a", "192.0.2.1/24", "", 68)
	makeRoom(machines)
	l := start(t, Config{Ports: StandardPorts(8080)})
	ask(t, machines, everyone, discover(t, secondMAC, 0), false)

	// This holds the server up at the first request, until all have been sent.
	l.progress.mu.Lock()
	for range burst {
		post(t, machines, everyone, discover(t, knownMAC, 0))
	}
	l.progress.mu.Unlock()
	must(t, machines.SetReadDeadline(time.Now().Add(time.Minute)))
	for buffer, offers := make([]byte, 1500), 0; offers < burst; {
		n, err := machines.Read(buffer)
		if err != nil {
			t.Fatalf("after %d offers: %v", offers, err)
		}
		if reply, err := dhcpv4.FromBytes(buffer[:n]); err == nil && reply.ClientHWAddr.String() == string(knownMAC) {
			offers++
		}
	}
}

func TestANewAddressIsAdvertised(t *testing.T) {
	if !isolated(t) {
		return
	}
	machine := plug(t, "a", "192.0.2.1/24", "", 68)
	start(t, Config{Ports: StandardPorts(8080)})
	ask(t, machine, everyone, discover(t, knownMAC, 0), false)
	link, err := netlink.LinkByName("a")
	must(t, err)
	old, err := netlink.ParseAddr("192.0.2.1/24")
	must(t, errors.Join(err, netlink.AddrDel(link, old), configure("a", "198.51.100.1/24")))
	time.Sleep(networksLife)
	if _, from := ask(t, machine, everyone, discover(t, knownMAC, 0), false); from != "198.51.100.1:67" {
		t.Errorf("%s answered", from)
	}
}
