package bmc

import (
	"context"
	"errors"
	"fmt"

	"github.com/bougou/go-ipmi/pkg/command/app"
	"github.com/bougou/go-ipmi/pkg/command/chassis"
	"github.com/bougou/go-ipmi/pkg/types"
)

var bootDevices = map[string]types.BootDeviceSelector{
	devicePXE:  types.BootDeviceSelectorForcePXE,
	deviceDisk: types.BootDeviceSelectorForceHardDrive,
}

// supermicroUEFIDisk is how that firmware names a disk that boots by UEFI. The
// specification gives the number to remote media.
const supermicroUEFIDisk = types.BootDeviceSelectorForceRemoteMedia

func (d *ipmiDriver) BootDeviceSet(ctx context.Context, device string, persistent, efi bool) (bool, error) {
	selector, ok := bootDevices[device]
	if !ok {
		return false, fmt.Errorf("unknown boot device %q", device)
	}
	d.keepOverride(ctx)
	d.announceOverride(ctx)
	if device == deviceDisk && efi && d.isSupermicro(ctx) {
		if err := d.setOverride(ctx, supermicroUEFIDisk, persistent, efi); !refused(err) {
			return err == nil, err
		}
	}
	err := d.setOverride(ctx, selector, persistent, efi)
	return err == nil, err
}

// keepOverride asks the BMC not to drop an override, as it otherwise does after
// 60 seconds and at any restart that it did not order. Not all can be asked.
func (d *ipmiDriver) keepOverride(ctx context.Context) {
	d.expiring = !d.sendOptional(ctx, "stopping the boot override's timeout", func() error {
		return d.client.SetSystemBootOptionsParamFor(ctx, &types.BootOptionParam_BMCBootFlagValidBitClear{
			DontClearOnCommandReceivedTimeout:       true,
			DontClearOnResetPushButtonOrSoftReset:   true,
			DontClearOnPowerUpPushButtonOrWakeEvent: true,
			DontClearOnWatchdogTimeout:              true,
			DontClearOnResetPEFOrPowerCyclePEF:      true,
		})
	})
}

// announceOverride takes back the firmware's note that it has handled the boot
// flags, as ipmitool does before it sets them. The library's own encoding of
// that sets reserved bits, which OpenBMC refuses.
func (d *ipmiDriver) announceOverride(ctx context.Context) {
	const firmwareBit = 0x01
	d.sendOptional(ctx, "clearing the boot acknowledgement", func() error {
		_, err := d.client.SetSystemBootOptionsParam(ctx, &chassis.SetSystemBootOptionsParamRequest{
			ParamSelector: types.BootOptionParamSelector_BootInfoAcknowledge,
			ParamData:     []byte{firmwareBit, firmwareBit}, // a mask, and a value
		})
		return err
	})
}

func (d *ipmiDriver) isSupermicro(ctx context.Context) bool {
	var id *app.GetDeviceIDResponse
	known := d.sendOptional(ctx, "reading the manufacturer", func() (err error) {
		id, err = d.client.GetDeviceID(ctx)
		return err
	})
	return known && (id.ManufacturerID == types.OEM_SUPERMICRO || id.ManufacturerID == types.OEM_SUPERMICRO_47488)
}

func (d *ipmiDriver) setOverride(ctx context.Context, want types.BootDeviceSelector, persistent, efi bool) error {
	err := d.send(ctx, "setting the boot device", func() error {
		return d.client.SetBootDevice(ctx, want, types.BIOSBootType(efi), persistent)
	})
	if persistent && errors.Is(err, ErrLogin) {
		// An account that may not set a lasting flag may still set one for a boot.
		return refusal{err}
	}
	if err != nil {
		return err
	}

	var flags types.BootOptionParam_BootFlags
	err = d.send(ctx, "reading the boot device back", func() error { return d.client.GetSystemBootOptionsParamFor(ctx, &flags) })
	d.confirmed = err == nil && flags.BootFlagsValid
	switch {
	case errors.Is(err, ErrUnreachable), err != nil && ctx.Err() != nil:
		return err
	case err != nil:
		d.bmc.log.DebugContext(ctx, "the BMC does not report its boot device", "error", err)
	case flags.BootDeviceSelector != want:
		return refusal{fmt.Errorf("the BMC accepted the setting, but then reported %q", flags.BootDeviceSelector)}
	case !flags.BootFlagsValid:
		// Some BMCs report the device, and none of the flags.
	case persistent && !flags.Persist:
		return refusal{errors.New("the BMC accepted a lasting setting, but then reported one for the next boot")}
	case bool(flags.BIOSBootType) != efi:
		d.bmc.warnOfBootMode(ctx)
	}
	return nil
}

func (d *ipmiDriver) overrideConfirmed() bool { return d.confirmed && !d.expiring }

// netbootsByOrder cannot tell, since IPMI has no boot order.
func (*ipmiDriver) netbootsByOrder(context.Context) bool { return false }
