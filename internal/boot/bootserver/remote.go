package bootserver

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/inventory"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/netboot"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// The variables that name a standing server, to the provider and to the commands.
const (
	EnvURL   = "LIVEBOOT_SERVER_URL"
	EnvToken = "LIVEBOOT_SERVER_TOKEN"
)

const (
	connectTimeout = 5 * time.Second
	// tunnelTimeout allows for logging in to a bastion first.
	tunnelTimeout = 30 * time.Second
	callTimeout   = 45 * time.Second
)

var errOtherCertificate = errors.New("its certificate is not the one that the token names")

type remote struct {
	base      string
	secret    string
	transport *http.Transport
	outage    outage
}

// Remote returns a client of the standing server at a URL. It connects
// through dial or, given nil, directly. It does no I/O.
func Remote(rawURL, token string, dial func(ctx context.Context, network, address string) (net.Conn, error)) (Service, error) {
	r, err := newRemote(rawURL, token, dial)
	if err != nil {
		return nil, err
	}
	return r, nil
}

func newRemote(rawURL, tokenText string, dial func(ctx context.Context, network, address string) (net.Conn, error)) (*remote, error) {
	base, err := parseURL(rawURL)
	if err != nil {
		return nil, err
	}
	t, err := parseToken(tokenText)
	if err != nil {
		return nil, err
	}
	if dial == nil {
		// Keepalives notice a server that dies during a long download.
		dial = (&net.Dialer{Timeout: connectTimeout, KeepAlive: 15 * time.Second}).DialContext
	}
	return &remote{base: base, secret: t.secret, transport: &http.Transport{
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			ctx, cancel := context.WithTimeout(ctx, tunnelTimeout)
			defer cancel()
			conn, err := dial(ctx, network, address)
			if err != nil {
				return nil, dialError{err}
			}
			return conn, nil
		},
		TLSHandshakeTimeout: 2 * connectTimeout,
		IdleConnTimeout:     30 * time.Second,
		MaxIdleConnsPerHost: 16,
		TLSClientConfig: &tls.Config{
			MinVersion: tls.VersionTLS13,
			// No authority signed the certificate. The fingerprint stands in
			// for one, and is checked before the secret is sent.
			InsecureSkipVerify: true,
			VerifyConnection: func(s tls.ConnectionState) error {
				if len(s.PeerCertificates) == 0 || fingerprint(s.PeerCertificates[0].Raw) != t.fingerprint {
					return errOtherCertificate
				}
				return nil
			},
		},
	}}, nil
}

// parseURL never repeats its input, which might be a misplaced token.
func parseURL(text string) (string, error) {
	text = strings.TrimSpace(text)
	if !strings.Contains(text, "://") && !tokenSyntax.MatchString(text) {
		text = "https://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "https" || u.Hostname() == "" || u.User != nil || strings.Trim(u.Path, "/") != "" || u.RawQuery != "" {
		return "", errors.New("the boot server's URL must be that of its API, in the form https://host:8443")
	}
	if u.Port() == "" {
		return "https://" + strings.TrimSuffix(u.Host, ":") + DefaultAPIAddress, nil
	}
	return "https://" + u.Host, nil
}

func (r *remote) Standing() bool               { return true }
func (r *remote) Listen(context.Context) error { return nil }

func (r *remote) Close() error {
	r.transport.CloseIdleConnections()
	return nil
}

func (r *remote) Publish(ctx context.Context, e inventory.Entry) error {
	return order(ctx, r, opPublish, e)
}

func (r *remote) Entry(ctx context.Context, mac spec.MAC) (inventory.Entry, error) {
	return call(ctx, r, opEntry, entryKey{MAC: mac})
}

func (r *remote) Withdraw(ctx context.Context, mac spec.MAC, generation string) error {
	return order(ctx, r, opWithdraw, entryKey{MAC: mac, Generation: generation})
}

func (r *remote) Progress(ctx context.Context, mac spec.MAC) (netboot.Progress, error) {
	return call(ctx, r, opProgress, entryKey{MAC: mac})
}

func (r *remote) Note(ctx context.Context, mac spec.MAC, step string) error {
	return order(ctx, r, opNote, noteRequest{MAC: mac, Step: step})
}

func (r *remote) Offer(ctx context.Context, a Asset, nodeAddress string) (Download, error) {
	return call(ctx, r, opOffer, offerRequest{Asset: a, NodeAddress: nodeAddress})
}

func (r *remote) SetPin(ctx context.Context, p inventory.Pin) error {
	return order(ctx, r, opSetPin, p)
}

func (r *remote) Pin(ctx context.Context, clusterID, address string) (inventory.Pin, error) {
	return call(ctx, r, opPin, pinKey{ClusterID: clusterID, Address: address})
}

func (r *remote) DropPin(ctx context.Context, clusterID, address string) error {
	return order(ctx, r, opDropPin, pinKey{ClusterID: clusterID, Address: address})
}

func (r *remote) GrantPermit(ctx context.Context, clusterID string) error {
	return order(ctx, r, opGrantPermit, permitKey{ClusterID: clusterID})
}

func (r *remote) ClaimPermit(ctx context.Context, clusterID string, mac spec.MAC) error {
	return order(ctx, r, opClaimPermit, permitKey{ClusterID: clusterID, MAC: mac})
}

func (r *remote) HasPermit(ctx context.Context, clusterID string) (bool, error) {
	return call(ctx, r, opHasPermit, permitKey{ClusterID: clusterID})
}

func (r *remote) DropPermit(ctx context.Context, clusterID string) error {
	return order(ctx, r, opDropPermit, permitKey{ClusterID: clusterID})
}
