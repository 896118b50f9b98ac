package bmc

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/bougou/go-ipmi/pkg/client"
	"github.com/bougou/go-ipmi/pkg/command/chassis"
	"github.com/bougou/go-ipmi/pkg/types"
)

// ipmiDriver is a bmclib driver that speaks IPMI 2.0 itself.
type ipmiDriver struct {
	bmc    *Controller
	client *client.Client
	// expiring is set if the BMC will drop the boot override after a minute.
	expiring bool
	// confirmed is set if the BMC reported the last boot flags as valid.
	confirmed bool
}

func (*ipmiDriver) Name() string { return "ipmi" }

func (d *ipmiDriver) Open(ctx context.Context) (err error) {
	d.client, err = d.bmc.login(ctx)
	return err
}

func (d *ipmiDriver) Close(ctx context.Context) error {
	// The client panics if it is closed twice.
	open := d.client
	if open == nil {
		return nil
	}
	d.client = nil
	return open.Close(ctx)
}

func (d *ipmiDriver) PowerStateGet(ctx context.Context) (string, error) {
	var status *chassis.GetChassisStatusResponse
	err := d.send(ctx, "reading the power state", func() (err error) {
		status, err = d.client.GetChassisStatus(ctx)
		return err
	})
	if err != nil {
		return "", err
	}
	if status.PowerIsOn {
		return powerOn, nil
	}
	return powerOff, nil
}

var chassisControls = map[string]chassis.ChassisControl{
	powerOn:    chassis.ChassisControlPowerUp,
	powerOff:   chassis.ChassisControlPowerDown,
	powerReset: chassis.ChassisControlHardReset,
}

func (d *ipmiDriver) PowerSet(ctx context.Context, command string) (bool, error) {
	control, ok := chassisControls[command]
	if !ok {
		return false, fmt.Errorf("unknown power command %q", command)
	}
	if command == powerReset && d.expiring {
		return false, fmt.Errorf("%w: the boot override could expire while the machine shuts down", errNoReset)
	}
	err := d.send(ctx, "power "+command, func() error {
		_, err := d.client.ChassisControl(ctx, control)
		return err
	})
	return err == nil, err
}

func (d *ipmiDriver) guid(ctx context.Context) (guid string) {
	d.sendOptional(ctx, "reading the system GUID", func() error {
		response, err := d.client.GetSystemGUID(ctx)
		if err == nil {
			guid = formatGUID(response.GUID[:])
		}
		return err
	})
	return guid
}

// busyCodes say nothing of whether the BMC would take the command later.
var busyCodes = []types.CompletionCode{
	types.CodeNodeBusy, types.CodeProcessTimeout, types.CodeOutOfSpace, types.CodeCannotProvideResponseBMCInitialize,
}

// send repeats a command for which the BMC is too busy.
func (d *ipmiDriver) send(ctx context.Context, doing string, command func() error) error {
	for try := 0; ; try++ {
		err := command()
		if err == nil {
			return nil
		}
		if err = commandError(ctx, doing, err); !errors.Is(err, errBusy) || try == resends {
			return err
		}
		if stop := pause(ctx, d.bmc.timing.backOff<<try); stop != nil {
			return fmt.Errorf("%w: %w", stop, err)
		}
	}
}

// sendOptional reports whether a command worked that a BMC need not have.
func (d *ipmiDriver) sendOptional(ctx context.Context, doing string, command func() error) bool {
	err := d.send(ctx, doing, command)
	if err != nil {
		d.bmc.log.DebugContext(ctx, "going on without an optional command", "error", err)
	}
	return err == nil
}

// commandError sorts a failure within a session.
func commandError(ctx context.Context, doing string, err error) error {
	if response, ok := types.IsResponseError(err); ok {
		code := response.CompletionCode()
		if code == types.CodeInsufficientPrivilege {
			return fmt.Errorf("%s: %w: the account lacks the privilege; make it an operator or an administrator, and check that the BMC's firmware firewall allows the command", doing, ErrLogin)
		}
		if slices.Contains(busyCodes, code) {
			return fmt.Errorf("%s: %w, with code %#02x (%w); try again later, or restart the BMC", doing, errBusy, uint8(code), code)
		}
		return refusal{fmt.Errorf("%s was refused with code %#02x (%w)", doing, uint8(code), code)}
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return fmt.Errorf("%s: %w", doing, ctx.Err())
	}
	if silent(err) {
		return fmt.Errorf("%s: %w", doing, unreachable(ctx, err))
	}
	return fmt.Errorf("%s: %w", doing, err)
}

// silent reports whether an exchange failed for want of an answer. The library
// gives all such failures one prefix, and no type.
func silent(err error) bool { return mentions(err, "IPMI LAN: ") }

func unreachable(ctx context.Context, err error) error {
	const remedy = "check the address, that IPMI over LAN is enabled, and that its UDP port is open to this host"
	if ctx.Err() != nil {
		return fmt.Errorf("%w (%w); %s", ErrUnreachable, ctx.Err(), remedy)
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && !op.Timeout() {
		return fmt.Errorf("%w (%w); %s", ErrUnreachable, op.Err, remedy)
	}
	return fmt.Errorf("%w; %s", ErrUnreachable, remedy)
}
