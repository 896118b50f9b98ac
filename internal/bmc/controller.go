// Package bmc controls a machine's power and boot device through its baseboard
// management controller, by IPMI or Redfish.
package bmc

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

var (
	// ErrLogin means that the BMC answered and refused the credentials. Do not
	// try them again: many BMCs lock an account after a few failures.
	ErrLogin = errors.New("login refused")
	// ErrUnreachable means that the BMC did not answer.
	ErrUnreachable = errors.New("no answer")
	// errBusy means that the BMC went on asking for patience.
	errBusy = errors.New("too busy")
)

const checkLogin = "check the provider's bmc_credentials, or LIVEBOOT_BMC_USERNAME and LIVEBOOT_BMC_PASSWORD"

// IPMI 2.0 carries no more than this. Other tools cut off the rest unasked.
const (
	maxUsernameBytes = 16
	maxPasswordBytes = 20
)

// Credentials are a login to a BMC.
type Credentials struct{ Username, Password string }

// timing holds the waits of a Controller.
type timing struct {
	// reply is how long to wait for an answer before sending a packet again.
	reply time.Duration
	// request is how long Redfish gets to answer.
	request time.Duration
	// backOff is the first wait before a Redfish request is sent again.
	backOff time.Duration
	// grace is how long a cancelled run may go on, to leave no session open.
	grace time.Duration
	poll  time.Duration
	// repeat is how long a power command gets before it is given again.
	repeat time.Duration
	// settle is how long a machine gets to reach a power state.
	settle time.Duration
}

var defaultTiming = timing{
	reply: 2 * time.Second, request: 30 * time.Second, backOff: time.Second, grace: 5 * time.Second,
	poll: 500 * time.Millisecond, repeat: 15 * time.Second, settle: 3 * time.Minute,
}

// Controller is one machine's BMC. It is safe for concurrent use. Each method
// opens and closes its own session, because a BMC has only a few to give.
type Controller struct {
	settings    spec.BMC
	host        string
	port        int
	credentials Credentials
	log         *slog.Logger
	timing      timing

	// system is the id in a Redfish URL, if it has one.
	system string
	tls    *tls.Config
	dial   func(ctx context.Context, network, address string) (net.Conn, error)

	// agreed holds the terms of the last IPMI login that worked.
	agreed atomic.Pointer[terms]
	// bootWarning is about the boot device that was set last.
	bootWarning atomic.Pointer[string]
}

// New checks the settings, and does no I/O.
func New(b spec.BMC, c Credentials, log *slog.Logger) (*Controller, error) {
	controller := &Controller{settings: b, credentials: c, timing: defaultTiming}
	if err := controller.configure(); err != nil {
		return nil, err
	}
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	controller.log = log.With("bmc", controller.name())
	return controller, nil
}

func (c *Controller) configure() (err error) {
	b := &c.settings
	if b.URL, err = spec.ParseBMCURL(b.URL); err != nil {
		return err
	}
	u, err := url.Parse(b.URL)
	if err != nil {
		return err
	}
	c.host, c.system = u.Hostname(), strings.TrimPrefix(u.Path, "/")
	if c.port, err = strconv.Atoi(u.Port()); err != nil {
		return err
	}
	if b.BootMode != "" && b.BootMode != "uefi" && b.BootMode != "legacy" {
		return fmt.Errorf("the BMC's boot_mode is %q; it must be uefi or legacy", b.BootMode)
	}
	if err := errors.Join(b.Validate(), c.credentials.validate(*b)); err != nil {
		return err
	}
	if b.Redfish() {
		c.tls, err = tlsConfig(*b)
	} else if b.CipherSuite != 0 {
		_, err = spec.ParseCipherSuite(int64(b.CipherSuite))
	}
	return err
}

// Via has Redfish make its TCP connections through dial, and returns c. IPMI is
// UDP, and goes directly all the same. Call it before any other method.
func (c *Controller) Via(dial func(ctx context.Context, network, address string) (net.Conn, error)) *Controller {
	c.dial = dial
	return c
}

// validate reports whether the protocol can carry the login. Its error shows no part of it.
func (c Credentials) validate(b spec.BMC) error {
	var errs []error
	if c.Username == "" {
		errs = append(errs, errors.New("the BMC user name is empty; set it in the provider's bmc_credentials, or in LIVEBOOT_BMC_USERNAME"))
	}
	if !b.Redfish() && len(c.Username) > maxUsernameBytes {
		errs = append(errs, fmt.Errorf("the BMC user name is longer than the %d bytes that IPMI allows; use an account with a shorter one", maxUsernameBytes))
	}
	if !b.Redfish() && len(c.Password) > maxPasswordBytes {
		errs = append(errs, fmt.Errorf("the BMC password is longer than the %d bytes that IPMI allows; give the account a shorter one, or use Redfish", maxPasswordBytes))
	}
	return errors.Join(errs...)
}

func (c *Controller) address() string { return net.JoinHostPort(c.host, strconv.Itoa(c.port)) }

// name tells apart the systems behind one address.
func (c *Controller) name() string { return strings.TrimSuffix(c.address()+"/"+c.system, "/") }

// named puts the BMC's name before an error.
func (c *Controller) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("BMC %s: %w", c.name(), err)
}

// Check logs in and changes nothing.
func (c *Controller) Check(ctx context.Context) (Info, error) {
	var info Info
	err := c.inSession(ctx, func(s session) error {
		state, err := s.state(ctx)
		if err != nil {
			return err
		}
		info = Info{On: state != powerOff, GUID: s.guid(ctx)}
		return ctx.Err()
	})
	return info, c.named(err)
}
