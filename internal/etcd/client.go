// Package etcd reads and changes the membership of a cluster's etcd, and says
// which changes keep its quorum.
package etcd

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
)

const (
	clientPort = "2379"
	// requestTimeout outlasts an election, which takes a second or two.
	requestTimeout = 5 * time.Second
)

// DialFunc opens every connection that the client makes.
type DialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// Credentials are etcd's CA and a client certificate with its key, in PEM form.
type Credentials struct{ CA, Certificate, Key []byte }

// Client talks to one member, and through dial to the others. It uses etcd's
// gRPC API directly: the usual client waits for a dead member to come back and
// then reports only a timeout, where this one fails at once with the cause.
type Client struct {
	address   string
	conn      *grpc.ClientConn
	clusterID uint64
	tls       *tls.Config
	dial      DialFunc
}

// Connect reaches the member on the controller with this IP address, which
// need not have a quorum. A nil dial connects directly.
func Connect(ctx context.Context, address string, creds Credentials, dial DialFunc) (*Client, error) {
	pair, err := tls.X509KeyPair(creds.Certificate, creds.Key)
	if err != nil {
		return nil, fmt.Errorf("reading etcd's client certificate: %w", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(creds.CA) {
		return nil, errors.New("etcd's CA file holds no certificate")
	}
	if dial == nil {
		dial = new(net.Dialer).DialContext
	}
	c := &Client{
		address: net.JoinHostPort(address, clientPort),
		tls:     &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: roots, MinVersion: tls.VersionTLS12},
		dial:    dial,
	}
	if c.conn, err = c.open(c.address); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	status, err := pb.NewMaintenanceClient(c.conn).Status(ctx, &pb.StatusRequest{})
	if err != nil {
		_ = c.Close()
		return nil, fmt.Errorf("etcd at %s does not answer: %w", c.address, err)
	}
	c.clusterID = status.GetHeader().GetClusterId()
	return c, nil
}

// Close releases the connection.
func (c *Client) Close() error { return c.conn.Close() }

func (c *Client) open(address string) (*grpc.ClientConn, error) {
	// passthrough leaves the name to dial, which may resolve it elsewhere.
	return grpc.NewClient("passthrough:///"+address,
		grpc.WithTransportCredentials(credentials.NewTLS(c.tls)),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			return c.dial(ctx, "tcp", address)
		}))
}

func (c *Client) openMember(m Member) (*grpc.ClientConn, error) {
	if len(m.ClientURLs) == 0 {
		return nil, fmt.Errorf("etcd member %s has no client URL", m)
	}
	u, err := url.Parse(m.ClientURLs[0])
	if err != nil {
		return nil, fmt.Errorf("etcd member %s: %w", m, err)
	}
	return c.open(u.Host)
}
