package netboot

import (
	"cmp"
	"context"
	"errors"
	"net"
	"strings"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/inventory"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/netboot/limit"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/netboot/tftp"
)

const (
	// tftpBlockSize keeps a block in one frame, with room for a tunnel's headers.
	// Firmware seldom reassembles fragments.
	tftpBlockSize = 1408
	// tftpTimeout is enough for a megabyte in small blocks from another continent.
	tftpTimeout = 10 * time.Minute

	maxTransfers       = 1024
	maxClientTransfers = 32
)

// serveTFTP starts transfers until the socket is closed. A repeated request gets
// a transfer of its own, as in RFC 1350: the client keeps to the first it hears.
func (l *Listener) serveTFTP(ctx context.Context, sock socket) {
	slots, refused := limit.NewSlots(maxTransfers, maxClientTransfers), l.metrics.Refusals(viaTFTP)
	var links recentNetworks
	for batch := range l.batches(ctx, sock, "TFTP") {
		for _, d := range batch {
			r, err := tftp.ParseRequest(d.data)
			if networks, _ := links.of(d.ifIndex); err == nil && toMany(d.local, networks) {
				// RFC 1123 asks for silence. A device that seeks its own server like
				// this would take our "file not found" for that server's answer.
				err = errors.New("it is a broadcast")
			}
			if err != nil {
				l.log.DebugContext(ctx, "ignored a TFTP packet", "client", d.peer.Addr(), "reason", err)
				continue
			}
			release, ok := slots.Take(d.peer.Addr())
			if !ok {
				// After silence firmware asks again. After an error it gives up the boot.
				l.noisy.WarnContext(ctx, "ignored a TFTP request: too many transfers are open", "client", d.peer.Addr())
				refused()
				continue
			}
			// A client may drop what does not come from the address that it asked.
			from := &net.UDPAddr{IP: cmp.Or(d.local, l.config.Address).AsSlice()}
			client, err := net.DialUDP("udp4", from, net.UDPAddrFromAddrPort(d.peer))
			if err != nil {
				release()
				l.noisy.WarnContext(ctx, "cannot answer a TFTP request", "client", d.peer.Addr(), "error", err)
				continue
			}
			l.running.Go(func() {
				defer release()
				defer client.Close()
				l.sendLoader(client, r, blockSizeOn(d.ifIndex))
			})
		}
	}
}

// blockSizeOn is zero, which stands for the smallest, if the interface is unknown.
func blockSizeOn(ifIndex int) int {
	const headers = 20 + 8 + tftp.HeaderBytes
	iface, err := net.InterfaceByIndex(ifIndex)
	if err != nil {
		return 0
	}
	return min(tftpBlockSize, iface.MTU-headers)
}

// sendLoader serves NAME, for a site's own DHCP server to point at, and
// MAC/NAME.
func (l *Listener) sendLoader(client net.Conn, r tftp.Request, maxBlockSize int) {
	ctx, cancel := context.WithTimeout(l.transfers, tftpTimeout)
	defer cancel()
	if r.Upload {
		tftp.Refuse(client, tftp.CodeDenied, "this server takes no files")
		return
	}
	mac, name, personal := strings.Cut(strings.TrimLeft(r.Path, "/"), "/")
	if !personal {
		name = mac
	}
	var entry inventory.Held
	var err error
	content := l.loaders[name]
	if content == nil {
		err = errors.New("no such loader")
	} else if personal {
		entry, err = l.lookup(ctx, mac, viaTFTP)
	}
	if err != nil {
		l.log.DebugContext(ctx, "refused a TFTP request", "file", r.Path, "reason", err)
		tftp.Refuse(client, tftp.CodeNotFound, "file not found")
		return
	}
	if err := tftp.Send(ctx, client, r, content, maxBlockSize); err != nil {
		// Firmware asks once for the size alone, and breaks that transfer off.
		l.log.DebugContext(ctx, "a TFTP transfer ended early", "file", r.Path, "reason", err)
	} else if personal {
		l.reached(ctx, entry, StageLoader)
	}
}
