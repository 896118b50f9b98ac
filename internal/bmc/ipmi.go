package bmc

import (
	"context"
	"errors"
	"fmt"
	"net"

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
	status, err := d.client.GetChassisStatus(ctx)
	if err != nil {
		return "", commandError(ctx, "reading the power state", err)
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
	if _, err := d.client.ChassisControl(ctx, control); err != nil {
		return false, commandError(ctx, "power "+command, err)
	}
	return true, nil
}

var bootDevices = map[string]types.BootDeviceSelector{
	devicePXE:  types.BootDeviceSelectorForcePXE,
	deviceDisk: types.BootDeviceSelectorForceHardDrive,
}

func (d *ipmiDriver) BootDeviceSet(ctx context.Context, device string, persistent, efi bool) (bool, error) {
	want, ok := bootDevices[device]
	if !ok {
		return false, fmt.Errorf("unknown boot device %q", device)
	}

	if err := d.keepOverride(ctx); err != nil {
		return false, err
	}
	if err := d.client.SetBootDevice(ctx, want, types.BIOSBootType(efi), persistent); err != nil {
		return false, commandError(ctx, "setting the boot device", err)
	}

	var flags types.BootOptionParam_BootFlags
	if err := d.client.GetSystemBootOptionsParamFor(ctx, &flags); err != nil {
		if silent(err) || ctx.Err() != nil {
			return false, commandError(ctx, "reading the boot device back", err)
		}
		d.bmc.log.DebugContext(ctx, "the BMC does not report its boot device", "error", err)
		return true, nil
	}
	switch {
	case flags.BootDeviceSelector != want:
		return false, refusal{fmt.Errorf("the BMC accepted the setting, but then reported %q", flags.BootDeviceSelector)}
	case !flags.BootFlagsValid:
		// Some BMCs report the device, and none of the flags.
	case persistent && !flags.Persist:
		return false, refusal{errors.New("the BMC accepted a lasting setting, but then reported one for the next boot")}
	case bool(flags.BIOSBootType) != efi:
		d.bmc.warnOfBootMode(ctx)
	}
	return true, nil
}

// keepOverride asks the BMC not to drop an override, as it otherwise does after
// 60 seconds and at any restart that it did not order. Not all can be asked.
func (d *ipmiDriver) keepOverride(ctx context.Context) error {
	err := d.client.SetSystemBootOptionsParamFor(ctx, &types.BootOptionParam_BMCBootFlagValidBitClear{
		DontClearOnCommandReceivedTimeout:       true,
		DontClearOnResetPushButtonOrSoftReset:   true,
		DontClearOnPowerUpPushButtonOrWakeEvent: true,
		DontClearOnWatchdogTimeout:              true,
		DontClearOnResetPEFOrPowerCyclePEF:      true,
	})
	if ctx.Err() != nil && err != nil {
		return commandError(ctx, "setting the boot device", err)
	}
	if d.expiring = err != nil; d.expiring {
		d.bmc.log.DebugContext(ctx, "the BMC keeps its timeout on boot overrides", "error", err)
	}
	return nil
}

// guid returns "" on any failure, since the command is optional.
func (d *ipmiDriver) guid(ctx context.Context) string {
	response, err := d.client.GetSystemGUID(ctx)
	if err != nil {
		d.bmc.log.DebugContext(ctx, "the BMC gives no system GUID", "error", err)
		return ""
	}
	return formatGUID(response.GUID[:])
}

// commandError sorts a failure within a session.
func commandError(ctx context.Context, doing string, err error) error {
	if response, ok := types.IsResponseError(err); ok {
		code := response.CompletionCode()
		if code == types.CodeInsufficientPrivilege {
			return fmt.Errorf("%s: %w: the account lacks the privilege; make it an operator or an administrator", doing, ErrLogin)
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
