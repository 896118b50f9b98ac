package bmc

import (
	"context"
	"errors"
	"strconv"

	"github.com/bmc-toolbox/bmclib/v2"
	"github.com/jacobweinstock/registrar"
)

// bmclib's names for power states, power commands and boot devices.
const (
	powerOn    = "on"
	powerOff   = "off"
	powerReset = "reset"
	devicePXE  = "pxe"
	deviceDisk = "disk"
)

// session is an open connection to a BMC through bmclib.
type session struct {
	client *bmclib.Client
	// guid goes straight to the driver, since bmclib has no call for it.
	guid func(context.Context) string
}

func (c *Controller) inSession(ctx context.Context, do func(session) error) error {
	// Given a driver, bmclib leaves out its own, which would run ipmitool and
	// offer the password to every other protocol that it knows.
	driver := &ipmiDriver{bmc: c}
	registry := registrar.NewRegistry()
	registry.Register(driver.Name(), "ipmi", nil, nil, driver)
	client := bmclib.NewClient(c.host, strconv.Itoa(c.port), c.credentials.Username, c.credentials.Password, bmclib.WithRegistry(registry))
	if err := client.Open(ctx); err != nil {
		return driverError(err)
	}
	defer func() {
		// A cancelled run logs out too, or the session would hold one of the
		// BMC's few slots until it expires.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.timing.reply)
		defer cancel()
		if err := client.Close(ctx); err != nil {
			c.log.DebugContext(ctx, "the BMC did not confirm the logout", "error", driverError(err))
		}
	}()
	return do(session{client: client, guid: driver.guid})
}

func (s session) isOn(ctx context.Context) (bool, error) {
	state, err := s.client.GetPowerState(ctx)
	return state == powerOn, driverError(err)
}

func (s session) power(ctx context.Context, command string) error {
	_, err := s.client.SetPowerState(ctx, command)
	return driverError(err)
}

func (s session) bootFrom(ctx context.Context, device string, persistent, efi bool) error {
	_, err := s.client.SetBootDevice(ctx, device, persistent, efi)
	return driverError(err)
}

// driverError takes the driver's own error out of bmclib's, which is a list
// with one prefixed entry for each driver and a summary at the end.
func driverError(err error) error {
	var list interface{ WrappedErrors() []error }
	if !errors.As(err, &list) || len(list.WrappedErrors()) == 0 {
		return err
	}
	first := list.WrappedErrors()[0]
	if inner := errors.Unwrap(first); inner != nil {
		return inner
	}
	return first
}
