//go:build linux

package serving

import (
	"bytes"
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/bootserver"
)

var web = netip.AddrPortFrom(serverAddress, bootserver.DefaultHTTPPort)

const (
	// httpPatience outlasts TCP's retransmissions.
	httpPatience = 30 * time.Second
	// skimmed is how many reads of a skimming client go by for each that it checks.
	skimmed = 16
)

// download is one GET on a connection of its own, as iPXE and Ignition make.
type download struct {
	from [4]byte
	path string
	// want is what has yet to come of the body.
	want []byte
	// skim has the kernel count most of the body without copying it. Copying
	// takes several times as long as sending.
	skim bool

	header []byte
	inBody bool
	reads  int
}

func (d *download) open() (int, error) {
	return openSocket(unix.SOCK_STREAM, func(socket int) error {
		err := errors.Join(
			unix.SetsockoptInt(socket, unix.IPPROTO_IP, unix.IP_BIND_ADDRESS_NO_PORT, 1),
			unix.Bind(socket, &unix.SockaddrInet4{Addr: d.from}),
		)
		if err != nil {
			return err
		}
		if err := unix.Connect(socket, &unix.SockaddrInet4{Addr: web.Addr().As4(), Port: int(web.Port())}); !errors.Is(err, unix.EINPROGRESS) {
			return err
		}
		request := []byte("GET " + d.path + " HTTP/1.1\r\nConnection: keep-alive\r\nUser-Agent: iPXE/1.21.1\r\nHost: " + web.String() + "\r\n\r\n")
		// Over a virtual cable, the handshake is nearly always done by now.
		for start := time.Now(); ; {
			if _, err := unix.Write(socket, request); !errors.Is(err, unix.EAGAIN) || time.Since(start) > httpPatience {
				return err
			}
		}
	})
}

func (d *download) step(socket int, buffer []byte) (done bool, err error) {
	if d.reads++; d.skim && d.inBody && d.reads%skimmed != 0 && len(d.want) > len(buffer) {
		// With this flag, TCP takes the buffer's length and leaves its content alone.
		n, _, err := unix.Recvfrom(socket, d.want[:len(d.want)-len(buffer)], unix.MSG_TRUNC)
		if err != nil || n == 0 {
			return false, d.broken(err)
		}
		d.want = d.want[n:]
		return false, nil
	}
	n, err := unix.Read(socket, buffer)
	if err != nil || n == 0 {
		return false, d.broken(err)
	}
	return d.take(buffer[:n])
}

func (d *download) broken(err error) error {
	return errors.Join(fmt.Errorf("%s broke off with %d bytes to come", d.path, len(d.want)), err)
}

// take checks the next bytes of the answer.
func (d *download) take(data []byte) (done bool, err error) {
	if !d.inBody {
		if d.header != nil {
			data = append(d.header, data...)
		}
		end := bytes.Index(data, []byte("\r\n\r\n"))
		if end < 0 {
			d.header = bytes.Clone(data)
			return false, nil
		}
		header, length := data[:end+2], "\r\nContent-Length: "+strconv.Itoa(len(d.want))+"\r\n"
		if !bytes.HasPrefix(header, []byte("HTTP/1.1 200 ")) || !bytes.Contains(header, []byte(length)) {
			return false, fmt.Errorf("%s should have %d bytes, and gave %q", d.path, len(d.want), header)
		}
		d.inBody, data = true, data[end+4:]
	}
	rest, same := bytes.CutPrefix(d.want, data)
	if !same {
		return false, fmt.Errorf("%s gave other bytes", d.path)
	}
	d.want = rest
	return len(rest) == 0, nil
}
