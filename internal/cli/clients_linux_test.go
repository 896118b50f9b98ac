package cli

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"github.com/insomniacslk/dhcp/dhcpv4"
	"github.com/pin/tftp/v3"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/flatcar"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/inventory"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

const (
	// kernelPath is that of machine 1.
	kernelPath = "/assets/52-54-00-00-00-01/4593.2.5/" + flatcar.KernelFile
	// largeImage is more than the sockets' buffers hold.
	largeImage = 24 << 20
	// patience is far beyond any of the server's limits.
	patience = 2 * time.Minute
)

// mirror starts a signed mirror whose images have this many bytes.
func mirror(t *testing.T, size int) flatcar.Release {
	signer, err := openpgp.NewEntity("test", "", "", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	must(t, err)
	var key, signature bytes.Buffer
	armoured, err := armor.Encode(&key, openpgp.PublicKeyType, nil)
	must(t, err)
	must(t, signer.Serialize(armoured))
	must(t, armoured.Close())
	image := bytes.Repeat([]byte("k"), size)
	must(t, openpgp.DetachSign(&signature, signer, bytes.NewReader(image), nil))
	origin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		content := image
		if path.Ext(r.URL.Path) == ".sig" {
			content = signature.Bytes()
		}
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	}))
	t.Cleanup(origin.Close)
	return flatcar.Release{Channel: "stable", Version: "4593.2.5", Architecture: "amd64", Mirror: origin.URL, SigningKey: key.String()}
}

func macOf(n int) spec.MAC { return spec.MAC(fmt.Sprintf("52:54:00:00:%02x:%02x", n>>8, n&0xff)) }

func entryOf(release flatcar.Release, n int) inventory.Entry {
	return inventory.Entry{
		MAC: macOf(n), ClusterID: "c1", Name: fmt.Sprintf("node-%d", n), Generation: "1", Release: release,
		Ignition: []byte(`{"ignition": {"version": "3.4.0"}}`),
	}
}

// dial speaks TLS to the API's port.
func dial(t *testing.T, address string) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(patience)))
	if address == apiAddress {
		return tls.Client(conn, &tls.Config{InsecureSkipVerify: true})
	}
	return conn
}

// exchange sends a request as it is written, which net/http's client would not.
func exchange(t *testing.T, address, method, target, headers, body string) (code int, answer string) {
	t.Helper()
	conn := dial(t, address)
	defer conn.Close()
	_, err := fmt.Fprintf(conn, "%s %s HTTP/1.1\r\nHost: boot\r\n%sContent-Length: %d\r\n\r\n%s", method, target, headers, len(body), body)
	must(t, err)
	response := readResponse(t, conn)
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(data)
}

func readResponse(t *testing.T, conn net.Conn) *http.Response {
	t.Helper()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	must(t, err)
	return response
}

func tftpClient(t *testing.T) *tftp.Client {
	client, err := tftp.NewClient(tftpAddress)
	must(t, err)
	return client
}

func tftpGet(t *testing.T, name string) (string, error) {
	transfer, err := tftpClient(t).Receive(name, "octet")
	if err != nil {
		return "", err
	}
	var out strings.Builder
	_, err = transfer.WriteTo(&out)
	return out.String(), err
}

// discover asks through a relay for each machine's boot file, and returns that
// of the last, which must have an entry.
func discover(t *testing.T, macs ...spec.MAC) string {
	t.Helper()
	relay := &net.UDPAddr{IP: net.IPv4(127, 0, 0, 2), Port: dhcpv4.ServerPort}
	conn, err := net.ListenUDP("udp4", relay)
	must(t, err)
	defer conn.Close()
	for _, mac := range macs {
		address, err := net.ParseMAC(string(mac))
		must(t, err)
		p, err := dhcpv4.NewDiscovery(address, dhcpv4.WithGatewayIP(relay.IP), dhcpv4.WithOption(dhcpv4.OptClassIdentifier("PXEClient")))
		must(t, err)
		_, err = conn.WriteTo(p.ToBytes(), &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: dhcpv4.ServerPort})
		must(t, err)
	}
	must(t, conn.SetDeadline(time.Now().Add(patience)))
	buffer := make([]byte, 1500)
	n, err := conn.Read(buffer)
	must(t, err)
	offer, err := dhcpv4.FromBytes(buffer[:n])
	must(t, err)
	return offer.BootFileName
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
