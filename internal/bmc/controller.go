// Package bmc controls a machine's power and boot device through its baseboard
// management controller.
package bmc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"strconv"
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
)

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
	poll  time.Duration
	// repeat is how long a power command gets before it is given again.
	repeat time.Duration
	// settle is how long a machine gets to reach a power state.
	settle time.Duration
}

var defaultTiming = timing{reply: 2 * time.Second, poll: 500 * time.Millisecond, repeat: 15 * time.Second, settle: 90 * time.Second}

// Controller is one machine's BMC. It is safe for concurrent use. Each method
// opens and closes its own session, because a BMC has only a few to give.
type Controller struct {
	host        string
	port        int
	efi         bool
	credentials Credentials
	log         *slog.Logger
	timing      timing
	dial        func(ctx context.Context, network, address string) (net.Conn, error)
	// agreed holds the terms of the last login that worked.
	agreed atomic.Pointer[terms]
}

// New checks the settings, and does no I/O.
func New(b spec.BMC, c Credentials, log *slog.Logger) (*Controller, error) {
	host, port, err := parseURL(b.URL)
	if err != nil {
		return nil, err
	}
	if b.BootMode != "" && b.BootMode != "uefi" && b.BootMode != "legacy" {
		return nil, fmt.Errorf("the BMC's boot_mode is %q; it must be uefi or legacy", b.BootMode)
	}
	if err := c.Validate(); err != nil {
		return nil, err
	}
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	controller := &Controller{host: host, port: port, efi: b.BootMode != "legacy", credentials: c, timing: defaultTiming}
	controller.log = log.With("bmc", controller.address())
	return controller, nil
}

// Via has Redfish make its TCP connections through dial, and returns c. IPMI is
// UDP, and goes directly all the same. Call it before any other method.
func (c *Controller) Via(dial func(ctx context.Context, network, address string) (net.Conn, error)) *Controller {
	c.dial = dial
	return c
}

// Validate reports whether IPMI can carry the login. Its error shows no part of it.
func (c Credentials) Validate() error {
	var errs []error
	if c.Username == "" {
		errs = append(errs, errors.New("the BMC user name is empty; set it in the provider's bmc_credentials, or in LIVEBOOT_BMC_USERNAME"))
	}
	if len(c.Username) > maxUsernameBytes {
		errs = append(errs, fmt.Errorf("the BMC user name is longer than the %d bytes that IPMI allows; use an account with a shorter one", maxUsernameBytes))
	}
	if len(c.Password) > maxPasswordBytes {
		errs = append(errs, fmt.Errorf("the BMC password is longer than the %d bytes that IPMI allows; give the account a shorter one", maxPasswordBytes))
	}
	return errors.Join(errs...)
}

// parseURL never repeats the URL, in case someone has put a password in it.
func parseURL(raw string) (host string, port int, err error) {
	u, err := url.Parse(raw)
	if err != nil || u.Scheme != "ipmi" || u.Hostname() == "" || u.User != nil {
		return "", 0, errors.New("the BMC's url must have the form ipmi://host or ipmi://host:port")
	}
	port, err = strconv.Atoi(cmp.Or(u.Port(), "623"))
	if err != nil || port < 1 || port > 65535 {
		return "", 0, errors.New("the port in the BMC's url must be from 1 to 65535")
	}
	return u.Hostname(), port, nil
}

func (c *Controller) address() string { return net.JoinHostPort(c.host, strconv.Itoa(c.port)) }

// named puts the BMC's address before an error.
func (c *Controller) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("BMC %s: %w", c.address(), err)
}

// Check logs in and changes nothing.
func (c *Controller) Check(ctx context.Context) (Info, error) {
	var info Info
	err := c.inSession(ctx, func(s session) (err error) {
		if info.On, err = s.isOn(ctx); err != nil {
			return err
		}
		info.GUID = s.guid(ctx)
		return ctx.Err()
	})
	return info, c.named(err)
}
