package access

import (
	"context"
	"errors"
	"net"

	"github.com/liveboot/terraform-provider-liveboot/internal/sshconn"
)

type watchKey struct{}

// WatchBastion runs work, and ends it with the bastion's error if any connection
// that it makes meets one. The libraries between do not all pass that error on.
func WatchBastion(ctx context.Context, work func(context.Context) error) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	err := work(context.WithValue(ctx, watchKey{}, end))
	if cause := context.Cause(ctx); sshconn.IsBastionError(cause) {
		return cause
	}
	return err
}

func noteBastion(ctx context.Context, err error) {
	end, watched := ctx.Value(watchKey{}).(context.CancelCauseFunc)
	if watched && sshconn.IsBastionError(err) && !errors.Is(ctx.Err(), context.Canceled) {
		end(err)
	}
}

// Tunnel returns the way to make TCP connections, which leads through the dialer's bastion if it has one.
func Tunnel(d *sshconn.Dialer) func(ctx context.Context, network, address string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := d.DialContext(ctx, network, address)
		noteBastion(ctx, err)
		return conn, err
	}
}
