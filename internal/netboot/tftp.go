package netboot

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/pin/tftp/v3"

	"github.com/liveboot/terraform-provider-liveboot/internal/inventory"
)

// tftpBlockSize keeps a block in one frame, with room for a tunnel's headers.
// Firmware seldom reassembles fragments.
const tftpBlockSize = 1408

func (l *Listener) newTFTP(ctx context.Context) *tftp.Server {
	server := tftp.NewServer(func(name string, out io.ReaderFrom) error { return l.sendLoader(ctx, name, out) }, nil)
	server.SetBlockSize(tftpBlockSize)
	server.SetTimeout(2 * time.Second)
	return server
}

// sendLoader serves NAME, for a site's own DHCP server to point at, and
// MAC/NAME.
func (l *Listener) sendLoader(ctx context.Context, path string, out io.ReaderFrom) error {
	mac, name, personal := strings.Cut(strings.TrimLeft(path, "/"), "/")
	if !personal {
		name = mac
	}
	var entry inventory.Entry
	var err error
	content := l.loaders[name]
	if content == nil {
		err = errors.New("no such loader")
	} else if personal {
		entry, err = l.lookup(ctx, mac)
	}
	if err != nil {
		l.log.DebugContext(ctx, "refused a TFTP request", "file", path, "reason", err)
		return errors.New("file not found")
	}
	if _, err := out.ReadFrom(bytes.NewReader(content)); err != nil {
		// Firmware asks once for the size alone, and breaks that transfer off.
		l.log.DebugContext(ctx, "a TFTP transfer ended early", "file", path, "reason", err)
		return err
	}
	if personal {
		l.reached(ctx, entry, StageLoader)
	}
	return nil
}
