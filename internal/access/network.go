package access

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"

	"github.com/liveboot/terraform-provider-liveboot/internal/bmc"
	"github.com/liveboot/terraform-provider-liveboot/internal/host"
	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
	"github.com/liveboot/terraform-provider-liveboot/internal/sshconn"
)

type network struct {
	ssh    *sshconn.Dialer
	logins map[string]bmc.Credentials
	log    *slog.Logger
}

// New returns the network as SSH, IPMI and Redfish reach it. logins are the BMCs', by name.
func New(ssh *sshconn.Dialer, logins map[string]bmc.Credentials, log *slog.Logger) Network {
	return network{ssh, logins, log}
}

func (n network) CheckKeys(authorized []string) error { return n.ssh.Check(authorized) }

func (n network) ProbeSSH(ctx context.Context, address string) error {
	return n.ssh.Probe(ctx, address)
}

func (n network) Login(ctx context.Context, t Target) (Session, error) {
	dialer := n.ssh
	if t.Host != nil {
		dialer = dialer.As(t.Host.User, t.Host.Port, t.Password)
	}
	if t.OnlyKeys != nil {
		dialer = dialer.Only(t.OnlyKeys)
	}
	conn, err := dialer.Dial(ctx, t.Address, t.Pin)
	if err != nil {
		return nil, err
	}
	return &session{Node: host.New(conn), conn: conn, log: n.log}, nil
}

func (n network) BMC(b spec.BMC) (BMC, error) {
	credentials, ok := n.logins[b.Credentials]
	if !ok {
		return nil, fmt.Errorf("the provider has no BMC login named %q; add it to bmc_credentials", b.Credentials)
	}
	controller, err := bmc.New(b, credentials, n.log)
	if err != nil {
		return nil, err
	}
	return controller.Via(Tunnel(n.ssh)), nil
}

func (n network) Serves(ctx context.Context, server string) (bool, error) {
	err := shakeHands(ctx, Tunnel(n.ssh), server)
	if sshconn.IsBastionError(err) {
		return false, err
	}
	return err == nil, nil
}

// shakeHands needs no key, and sends nothing.
func shakeHands(ctx context.Context, dial kube.DialFunc, server string) error {
	conn, err := dial(ctx, "tcp", server)
	if err != nil {
		return err
	}
	defer conn.Close()
	return tls.Client(conn, &tls.Config{InsecureSkipVerify: true}).HandshakeContext(ctx) //nolint:gosec // only the handshake matters
}
