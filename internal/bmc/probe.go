package bmc

import (
	"context"
	"errors"
	"net"
	"os"
	"time"
)

// askCapabilities is Get Channel Authentication Capabilities, which every BMC must
// answer outside a session: RMCP's header, an empty session's, and the request.
var askCapabilities = []byte{
	0x06, 0x00, 0xff, 0x07,
	0x00, 0, 0, 0, 0, 0, 0, 0, 0, 0x09,
	0x20, 0x18, 0xc8, 0x81, 0x00, 0x38, 0x8e, 0x04, 0xb5,
}

// Probe returns nil once the BMC gives any sign of life, and otherwise tries until
// ctx ends. It does not log in, and so tells a dead BMC from a slow one.
func (c *Controller) Probe(ctx context.Context) error {
	dial, network := new(net.Dialer).DialContext, "udp"
	if c.settings.Redfish() {
		dial, network = c.dialTCP, "tcp"
	}
	conn, err := dial(ctx, network, c.address())
	if err != nil {
		return c.named(err)
	}
	defer conn.Close()
	for network == "udp" {
		if _, err = conn.Write(askCapabilities); err == nil {
			_ = conn.SetReadDeadline(time.Now().Add(c.timing.poll))
			_, err = conn.Read(make([]byte, 512))
		}
		if !errors.Is(err, os.ErrDeadlineExceeded) || ctx.Err() != nil {
			break
		}
	}
	return c.named(err)
}
