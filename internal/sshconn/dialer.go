// Package sshconn runs commands and opens tunnels over SSH, trusting only the
// host key that the caller pins. It reads and writes no known_hosts file and
// no SSH configuration.
package sshconn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"time"

	"golang.org/x/crypto/ssh"
)

// A machine that loses power closes nothing, so silence is the only sign. The
// limit is generous because a loaded machine can stall for many seconds.
const silenceLimit = 30 * time.Second

// ErrAuthentication means that an SSH server answered, with an acceptable host
// key, and let none of our keys in.
var ErrAuthentication = errors.New("the SSH server accepted none of our keys")

// Config says how to log in.
type Config struct {
	// PrivateKey is the text of a key file.
	PrivateKey string
	Passphrase string
	// AgentSocket is the path of an SSH agent's Unix socket, or empty for none.
	AgentSocket string
	// User defaults to core.
	User string
	// FallbackUser is tried where User is refused, unless it is empty.
	FallbackUser string
	// Port defaults to 22.
	Port int
}

// Dialer opens connections. It is safe for concurrent use.
type Dialer struct {
	user, fallbackUser string
	port               int
	keys               *keyring
	silence            time.Duration
}

// NewDialer fails at once on a key that could never be used, so that no
// machine is rebooted for a login that is bound to fail.
func NewDialer(c Config) (*Dialer, error) {
	if c.Port < 0 || c.Port > 65535 {
		return nil, fmt.Errorf("the SSH port is %d; give one from 1 to 65535", c.Port)
	}
	keys, err := newKeyring(c)
	if err != nil {
		return nil, err
	}
	return &Dialer{user: cmp.Or(c.User, "core"), fallbackUser: c.FallbackUser, port: cmp.Or(c.Port, 22), keys: keys, silence: silenceLimit}, nil
}

// Dial makes one attempt, bounded by ctx, which does not govern the connection
// afterwards. The pin is a host key in authorized_keys form; an empty one takes
// any key. An error that is neither a *HostKeyError nor ErrAuthentication means
// that nothing usable answered.
func (d *Dialer) Dial(ctx context.Context, address, pin string) (*Conn, error) {
	conn, err := d.dialAs(ctx, d.user, address, pin)
	if d.fallbackUser != "" && errors.Is(err, ErrAuthentication) {
		return d.dialAs(ctx, d.fallbackUser, address, pin)
	}
	return conn, err
}

func (d *Dialer) dialAs(ctx context.Context, user, address, pin string) (*Conn, error) {
	host, err := newHostCheck(pin)
	if err != nil {
		return nil, err
	}
	target := net.JoinHostPort(address, strconv.Itoa(d.port))
	tcp, err := new(net.Dialer).DialContext(ctx, "tcp", target)
	if err != nil {
		return nil, fmt.Errorf("connecting to SSH: %w", err)
	}

	signers, release, agentErr := d.keys.signers(ctx)
	defer release()
	config := &ssh.ClientConfig{
		User:              user,
		HostKeyAlgorithms: host.algorithms(),
		HostKeyCallback:   host.verify,
		Auth:              []ssh.AuthMethod{ssh.PublicKeys(signers...)},
	}

	stop := context.AfterFunc(ctx, func() { _ = tcp.Close() })
	conn, channels, requests, err := ssh.NewClientConn(impatientConn{tcp, d.silence}, target, config)
	if !stop() {
		return nil, fmt.Errorf("SSH handshake with %s: %w", target, ctx.Err())
	}
	if err == nil {
		return newConn(ssh.NewClient(conn, channels, requests), host.seen(), d.silence), nil
	}
	if mismatch := host.mismatch(err); mismatch != nil {
		return nil, mismatch
	}
	if host.seen() != "" && !isHangUp(err) {
		return nil, fmt.Errorf("%w (%d offered for %s at %s): %w", ErrAuthentication, len(signers), user, target, errors.Join(err, agentErr))
	}
	return nil, fmt.Errorf("SSH handshake with %s: %w", target, err)
}

func isHangUp(err error) bool {
	var network *net.OpError
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.As(err, &network)
}
