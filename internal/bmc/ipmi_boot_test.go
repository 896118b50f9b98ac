package bmc

import (
	"errors"
	"slices"
	"testing"

	"github.com/bougou/go-ipmi/pkg/types"
)

func TestBootModeSetsTheEFIFlagOfAPersistentOverride(t *testing.T) {
	for mode, flags := range map[string]byte{"uefi": 0xe0, "legacy": 0xc0} {
		t.Run(mode, func(t *testing.T) {
			r := startReference(t, quirks{})
			must(t, controllerAt(t, r.address, mode, admin).Netboot(t.Context()))
			want := [][]byte{{3, 0x1f}, {4, 1, 1}, {5, flags, 0x04, 0, 0, 0}}
			if got := r.requests(types.CommandSetSystemBootOptions); !slices.EqualFunc(got, want, slices.Equal) {
				t.Errorf("boot options were %x, want %x", got, want)
			}
		})
	}
}

func TestNetbootMakesDoWithoutOptionalBootOptions(t *testing.T) {
	r := startReference(t, quirks{refuse: func(c types.Command, data []byte) types.CompletionCode {
		optional := c == types.CommandSetSystemBootOptions && data[0] != 5
		persistent := c == types.CommandSetSystemBootOptions && data[0] == 5 && data[1]&0x40 != 0
		if optional || persistent || c == types.CommandGetSystemBootOptions {
			return 0xcc
		}
		return 0
	}})
	must(t, controllerAt(t, r.address, "uefi", admin).Netboot(t.Context()))
	flags, err := r.chassis.GetBootFlags(t.Context())
	must(t, err)
	if on, _ := r.chassis.PowerState(t.Context()); !on || flags.Persist || flags.BootDeviceSelector != types.BootDeviceSelectorForcePXE {
		t.Errorf("on = %v with %+v, want a one-time PXE boot", on, flags)
	}
}

func TestFlagsThatReadBackOtherwiseAreWarnedOf(t *testing.T) {
	for warning, dropped := range map[string]byte{"next boot only": 0x40, "check boot_mode": 0x20} {
		t.Run(warning, func(t *testing.T) {
			r := startReference(t, quirks{refuse: func(c types.Command, data []byte) types.CompletionCode {
				if c == types.CommandSetSystemBootOptions && data[0] == 5 {
					data[1] &^= dropped
				}
				return 0
			}})
			c := controllerAt(t, r.address, "uefi", admin)
			log := logOf(c)
			must(t, c.Netboot(t.Context()))
			wantWarning(t, log, warning)
		})
	}
}

func TestTheBootWarningGoesByTheFlagsThatAreReadBack(t *testing.T) {
	for name, tc := range map[string]struct {
		dropped    byte
		unreadable bool
		expires    bool
		warning    string
	}{
		"all are kept":               {},
		"the persistent bit is lost": {dropped: 0x40, warning: "for one boot only"},
		"only the device is kept":    {dropped: 0xe0, warning: "did not confirm"},
		"they are kept for a minute": {expires: true, warning: "did not confirm"},
		"none can be read":           {unreadable: true, warning: "did not confirm"},
	} {
		t.Run(name, func(t *testing.T) {
			r := startReference(t, quirks{refuse: func(c types.Command, data []byte) types.CompletionCode {
				if setsFlags(c, data) {
					data[1] &^= tc.dropped
				}
				// Parameter 3 turns the timeout off.
				if c == types.CommandGetSystemBootOptions && tc.unreadable || c == types.CommandSetSystemBootOptions && data[0] == 3 && tc.expires {
					return types.CodeRequestDataFieldInvalid
				}
				return 0
			}})
			c := controllerAt(t, r.address, "uefi", admin)
			must(t, c.Netboot(t.Context()))
			wantBootWarning(t, c, tc.warning)
		})
	}
}

func TestTheSimulatorConfirmsNoLastingFlag(t *testing.T) {
	s := startSimulator(t, "1")
	c := controllerAt(t, s.address, "uefi", admin)
	must(t, c.Netboot(t.Context()))
	s.want(t, "1", "boot pxe", "reset 1")
	wantBootWarning(t, c, "did not confirm")
}

func TestAnAccountThatMayNotSetALastingFlagNetbootsOnce(t *testing.T) {
	r := startReference(t, quirks{refuse: func(c types.Command, data []byte) types.CompletionCode {
		if setsFlags(c, data) && data[1]&0x40 != 0 {
			return types.CodeInsufficientPrivilege
		}
		return 0
	}})
	c := controllerAt(t, r.address, "uefi", admin)
	must(t, c.Netboot(t.Context()))
	flags, err := r.chassis.GetBootFlags(t.Context())
	must(t, err)
	if on, _ := r.chassis.PowerState(t.Context()); !on || flags.Persist || flags.BootDeviceSelector != types.BootDeviceSelectorForcePXE {
		t.Errorf("on = %v with %+v, want a one-time PXE boot", on, flags)
	}
	wantBootWarning(t, c, "for one boot only")
	wantBootWarning(t, c, "administrator")
}

func TestAnAccountThatMaySetNoFlagLeavesThePowerAlone(t *testing.T) {
	r := startReference(t, quirks{refuse: func(c types.Command, data []byte) types.CompletionCode {
		if setsFlags(c, data) {
			return types.CodeInsufficientPrivilege
		}
		return 0
	}})
	err := controllerAt(t, r.address, "uefi", admin).Netboot(t.Context())
	wantError(t, err, "lacks the privilege", "firewall")
	if got := r.requests(types.CommandChassisControl); len(got) != 0 || !errors.Is(err, ErrLogin) {
		t.Errorf("got %v and the power commands %x, want ErrLogin and none", err, got)
	}
}

func setsFlags(c types.Command, data []byte) bool {
	return c == types.CommandSetSystemBootOptions && data[0] == 5
}

func TestSupermicroIsGivenItsOwnSelectorForAUEFIDisk(t *testing.T) {
	for name, tc := range map[string]struct {
		manufacturer  uint32
		mode          string
		refuses, want byte
	}{
		"Supermicro":                   {10876, "uefi", 0, 0x24},
		"Supermicro's other number":    {47488, "uefi", 0, 0x24},
		"Supermicro in legacy mode":    {10876, "legacy", 0, 0x08},
		"Supermicro that is compliant": {10876, "uefi", 0x24, 0x08},
		"another maker":                {674, "uefi", 0, 0x08},
	} {
		t.Run(name, func(t *testing.T) {
			r := startReference(t, quirks{manufacturer: tc.manufacturer, refuse: func(c types.Command, data []byte) types.CompletionCode {
				if setsFlags(c, data) && data[2] == tc.refuses {
					return types.CodeRequestDataFieldInvalid
				}
				return 0
			}})
			must(t, controllerAt(t, r.address, tc.mode, admin).BootFromDisk(t.Context()))
			flags, err := r.chassis.GetBootFlags(t.Context())
			must(t, err)
			if got := byte(flags.BootDeviceSelector) << 2; got != tc.want || !flags.Persist {
				t.Errorf("the selector is %#x in %+v, want a lasting %#x", got, flags, tc.want)
			}
		})
	}
}

func TestABusyBMCIsNotTakenToRefuse(t *testing.T) {
	for _, code := range []types.CompletionCode{0xc0, 0xc3, 0xc4, 0xd2} {
		var busy bool
		r := startReference(t, quirks{refuse: func(c types.Command, _ []byte) types.CompletionCode {
			if c.NetFn == types.NetFnChassisRequest {
				if busy = !busy; busy {
					return code
				}
			}
			return 0
		}})
		must(t, r.chassis.SetPower(t.Context(), true))
		c := controllerAt(t, r.address, "uefi", admin)
		log := logOf(c)
		must(t, c.Netboot(t.Context()))
		wantWarning(t, log, "")
		if got, want := r.requests(types.CommandChassisControl), [][]byte{{3}, {3}}; !slices.EqualFunc(got, want, slices.Equal) {
			t.Errorf("with code %#x the power commands were %x, want a reset and its repeat", uint8(code), got)
		}
	}
}

func TestPowerIsLeftAloneWhenTheBMCStaysBusy(t *testing.T) {
	r := startReference(t, quirks{refuse: func(c types.Command, data []byte) types.CompletionCode {
		if setsFlags(c, data) {
			return types.CodeNodeBusy
		}
		return 0
	}})
	wantError(t, controllerAt(t, r.address, "uefi", admin).Netboot(t.Context()), "too busy", "restart the BMC")
	if got := r.requests(types.CommandChassisControl); len(got) != 0 {
		t.Errorf("power commands were %x, want none", got)
	}
}
