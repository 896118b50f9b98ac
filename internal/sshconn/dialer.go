// Package sshconn runs commands and opens tunnels over SSH, directly or through
// a bastion, trusting only the host keys that the caller pins. It reads and
// writes no known_hosts file and no SSH configuration.
package sshconn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"
)

const (
	// A machine that loses power closes nothing, so silence is the only sign. The
	// limit is generous because a loaded machine can stall for many seconds.
	silenceLimit = 30 * time.Second
	nodeRetries  = 4
)

// ErrAuthentication means that a machine's SSH server answered, with an
// acceptable host key, and let none of our keys in.
var ErrAuthentication = errors.New("the SSH server accepted none of our keys")

// Config says how to log in.
type Config struct {
	// PrivateKey is the text of a key file.
	PrivateKey string
	Passphrase string
	// Certificate is the text of a -cert.pub file, for PrivateKey or for a key
	// in the agent.
	Certificate string
	// AgentSocket is the path of an SSH agent's Unix socket, or empty for none.
	AgentSocket string
	// User defaults to core.
	User string
	// FallbackUser is tried where User is refused, unless it is empty.
	FallbackUser string
	// Port defaults to 22.
	Port int
	// Bastion carries every connection, unless it is nil.
	Bastion *Bastion
}

// Dialer opens connections. It is safe for concurrent use.
type Dialer struct {
	user, fallbackUser string
	port               int
	keys               *keyring
	silence            time.Duration
	bastion            *bastion
	password           string
	// only is nil, or has the authorized keys to keep to.
	only []string
}

// NewDialer fails at once on a key that could never be used, so that no
// machine is rebooted for a login that is bound to fail. It asks nobody but
// the agent.
func NewDialer(c Config) (*Dialer, error) {
	if c.Port < 0 || c.Port > 65535 {
		return nil, fmt.Errorf("the SSH port is %d; give one from 1 to 65535", c.Port)
	}
	keys, err := newKeyring(c)
	if err != nil {
		return nil, err
	}
	d := &Dialer{user: cmp.Or(c.User, "core"), fallbackUser: c.FallbackUser, port: cmp.Or(c.Port, 22), keys: keys, silence: silenceLimit}
	if c.Bastion != nil {
		if d.bastion, err = newBastion(c); err != nil {
			return nil, err
		}
	}
	return d, nil
}

// As returns a dialer for another account and port, with the same keys and
// bastion. A password, unless it is empty, is tried once, before any key.
func (d *Dialer) As(user string, port int, password string) *Dialer {
	other := *d
	other.user, other.fallbackUser, other.port, other.password = user, "", port, password
	return &other
}

// Only returns a dialer that offers no key but those that these authorized keys admit.
func (d *Dialer) Only(authorizedKeys []string) *Dialer {
	other := *d
	other.only = authorizedKeys
	return &other
}

// Dial logs in, bounded by ctx, which does not govern the connection afterwards.
// It tries again only if the server cuts the handshake short. The pin is a host
// key in authorized_keys form; an empty one takes any key.
//
// A *BastionError says nothing about the machine. An error that is neither that,
// a *HostKeyError nor ErrAuthentication means that nothing usable answered.
func (d *Dialer) Dial(ctx context.Context, address, pin string) (*Conn, error) {
	conn, err := d.dialAs(ctx, d.user, address, pin)
	if d.fallbackUser == "" || !errors.Is(err, ErrAuthentication) {
		return conn, err
	}
	conn, fallbackErr := d.dialAs(ctx, d.fallbackUser, address, pin)
	if fallbackErr == nil || IsBastionError(fallbackErr) || errors.As(fallbackErr, new(*HostKeyError)) {
		return conn, fallbackErr
	}
	// The machine has answered, even if it now turns us away unheard.
	return nil, errors.Join(err, fallbackErr)
}

func (d *Dialer) dialAs(ctx context.Context, user, address, pin string) (*Conn, error) {
	host, err := newHostCheck(pin)
	if err != nil {
		return nil, err
	}
	l := login{
		dial: d.DialContext, target: net.JoinHostPort(address, strconv.Itoa(d.port)), user: user, keys: d.keys, only: d.only, password: d.password,
		algorithms: host.algorithms(), verify: host.verify, silence: d.silence, retries: nodeRetries,
	}
	conn, err := l.run(ctx)
	if err == nil {
		conn.hostKey = host.seen()
		return conn, nil
	}
	if IsBastionError(err) {
		return nil, err
	}
	if mismatch := host.mismatch(err); mismatch != nil {
		return nil, mismatch
	}
	if l.turnedAway {
		return nil, fmt.Errorf("%w (%d offered for %s at %s); %s: %w", ErrAuthentication, len(l.refused), user, l.target, l.refusals(), err)
	}
	return nil, err
}

// DialContext connects through the bastion, which also resolves the name, or
// directly if there is none. A failure of the bastion is a *BastionError, here
// and where it ends a read or a write.
func (d *Dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	if d.bastion == nil {
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	return d.bastion.dial(ctx, network, address)
}

// Close ends the connection to the bastion for good, with all that it carries.
func (d *Dialer) Close() error {
	if d.bastion != nil {
		d.bastion.close()
	}
	return nil
}
