package bmc

import (
	"context"
	"errors"
	"fmt"
)

var (
	// errBootDevice ends an operation before it changes the power.
	errBootDevice = errors.New("cannot be made the boot device")
	// errSelfTest is a refusal that ends when the machine has booted or is off.
	errSelfTest = errors.New("the firmware takes no boot device during its self-test")
)

var deviceNames = map[string]string{devicePXE: "PXE", deviceDisk: "the disk"}

// BootWarning is empty if, after Netboot, the machine will netboot again when
// it restarts by itself. Otherwise it says why it may not, and what to do.
// It is empty before Netboot, and after BootFromDisk.
func (c *Controller) BootWarning() string {
	if warning := c.bootWarning.Load(); warning != nil {
		return *warning
	}
	return ""
}

func (c *Controller) setBootDevice(ctx context.Context, s session, device string) error {
	efi := c.settings.BootMode != "legacy"
	var warning string
	err := s.bootFrom(ctx, device, true, efi)
	switch {
	case errors.Is(err, errSelfTest):
		return err
	case refused(err):
		// The order is read first, since the override may expire.
		if device == deviceDisk || !s.netbootsByOrder(ctx) {
			warning = c.oneBootWarning(err)
		}
		if err = s.bootFrom(ctx, device, false, efi); err == nil && warning != "" {
			c.log.WarnContext(ctx, "the BMC takes "+deviceNames[device]+" for the next boot only; put it first in the firmware's boot order, or the machine may not come back from a reboot")
		}
	case err == nil && !s.overrideConfirmed():
		warning = fmt.Sprintf("The BMC at %s accepted PXE as the lasting boot device but did not confirm it, so the node may not come back from a reboot or a power cut. "+
			"Make sure that the network is first in the firmware's boot order.", c.name())
	}
	if refused(err) {
		return fmt.Errorf("%s %w: %w; check boot_mode, and that the firmware allows that device and boot overrides", deviceNames[device], errBootDevice, err)
	}
	if err == nil && device == devicePXE {
		c.bootWarning.Store(&warning)
	}
	return err
}

// oneBootWarning takes the BMC's refusal of a lasting boot device.
func (c *Controller) oneBootWarning(cause error) string {
	remedy := "Put the network first in the firmware's boot order"
	if errors.Is(cause, ErrLogin) {
		remedy += ", or make the BMC account an administrator"
	}
	return fmt.Sprintf("The BMC at %s took PXE for one boot only, so the node may not come back from a reboot or a power cut. %s.", c.name(), remedy)
}

// warnOfBootMode does not fail, since some firmware reports the old mode until
// it has booted, and a netboot may work in either.
func (c *Controller) warnOfBootMode(ctx context.Context) {
	c.log.WarnContext(ctx, "the BMC reports another boot mode than it was given; if the machine does not boot, check boot_mode")
}
