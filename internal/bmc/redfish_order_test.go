package bmc

import (
	"net/http"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab/redfish"
)

const portPath = "PciRoot(0x0)/Pci(0x3,0x0)/MAC(52540000000A,0x1)"

var (
	pxeEntry  = redfish.BootOption{Reference: "Boot0001", DisplayName: "Port 1", UefiDevicePath: portPath + "/IPv4(0.0.0.0)"}
	ipv6Entry = redfish.BootOption{Reference: "Boot0002", DisplayName: "Port 1 PXE", UefiDevicePath: portPath + "/IPv6(::)", Alias: "Pxe"}
	diskEntry = redfish.BootOption{Reference: "Boot0003", DisplayName: "Linux", UefiDevicePath: `HD(1,GPT,0,0x800,0x1000)/\EFI\boot\bootx64.efi`}
)

func order(options ...redfish.BootOption) []redfish.BootOption { return options }

func TestABootOrderThatStartsWithTheNetworkNeedsNoWarning(t *testing.T) {
	named := func(name string) redfish.BootOption {
		return redfish.BootOption{Reference: "Boot0009", DisplayName: name}
	}
	disabled := func(o redfish.BootOption) redfish.BootOption {
		o.Disabled = true
		return o
	}
	iscsi := redfish.BootOption{Reference: "Boot0004", UefiDevicePath: pxeEntry.UefiDevicePath + "/iSCSI(iqn.test)"}
	for name, tc := range map[string]struct {
		quirks   redfish.Quirks
		netboots bool
	}{
		"by its device path":          {redfish.Quirks{BootOrder: order(pxeEntry, diskEntry)}, true},
		"by its alias":                {redfish.Quirks{BootOrder: order(redfish.BootOption{Reference: "Boot0009", Alias: "Pxe"})}, true},
		"named Network":               {redfish.Quirks{BootOrder: order(named("Network"), diskEntry)}, true},
		"named PXE":                   {redfish.Quirks{BootOrder: order(named("UEFI PXE IPv4 Port 1"))}, true},
		"by HTTP":                     {redfish.Quirks{BootOrder: order(named("HTTP Device 1"))}, true},
		"by its reference alone":      {redfish.Quirks{BootOrder: order(redfish.BootOption{Reference: "NIC.Slot.1-1-1"}), NoBootOptions: true}, true},
		"after IPv6":                  {redfish.Quirks{BootOrder: order(ipv6Entry, pxeEntry, diskEntry)}, true},
		"after a disabled disk":       {redfish.Quirks{BootOrder: order(disabled(diskEntry), pxeEntry)}, true},
		"about to come first":         {redfish.Quirks{BootOrder: order(diskEntry, pxeEntry), PendingBootOrder: []string{"Boot0001", "Boot0003"}}, true},
		"first among the aliases":     {redfish.Quirks{BootOrder: order(diskEntry), AliasBootOrder: []string{"Pxe", "Hdd"}}, true},
		"second among the aliases":    {redfish.Quirks{BootOrder: order(pxeEntry), AliasBootOrder: []string{"Hdd", "Pxe"}}, false},
		"about to come second":        {redfish.Quirks{BootOrder: order(pxeEntry, diskEntry), PendingBootOrder: []string{"Boot0003", "Boot0001"}}, false},
		"after a disk":                {redfish.Quirks{BootOrder: order(diskEntry, pxeEntry)}, false},
		"after something unknown":     {redfish.Quirks{BootOrder: order(named("Network Setup"), pxeEntry)}, false},
		"disabled":                    {redfish.Quirks{BootOrder: order(disabled(pxeEntry), diskEntry)}, false},
		"only by IPv6":                {redfish.Quirks{BootOrder: order(ipv6Entry, diskEntry)}, false},
		"an iSCSI disk":               {redfish.Quirks{BootOrder: order(iscsi, pxeEntry)}, false},
		"entries that cannot be read": {redfish.Quirks{BootOrder: order(pxeEntry), NoBootOptions: true}, false},
	} {
		t.Run(name, func(t *testing.T) {
			tc.quirks.ListsOnlyOnce = true
			emulate(t, setup{quirks: tc.quirks}, func(t *testing.T, e *emulator) {
				c := e.controller(t)
				must(t, c.Netboot(t.Context()))
				e.want(t, "reset pxe")
				wantBootWarning(t, c, map[bool]string{false: "first in the firmware's boot order"}[tc.netboots])
			})
		})
	}
}

func TestABootOrderThatCannotBeReadDoesNotStopANetboot(t *testing.T) {
	s := setup{
		quirks: redfish.Quirks{ListsOnlyOnce: true, BootOrder: order(pxeEntry)},
		before: answering("GET", "/BootOptions", always, http.StatusForbidden, ""),
	}
	emulate(t, s, func(t *testing.T, e *emulator) {
		c := e.controller(t)
		must(t, c.Netboot(t.Context()))
		e.want(t, "reset pxe")
		wantBootWarning(t, c, "for one boot only")
	})
}

func TestFirmwareWithoutAnOverrideBootsByItsOrder(t *testing.T) {
	for name, tc := range map[string]struct {
		order         []redfish.BootOption
		netboot, disk bool
	}{
		"the network, then a disk": {order(pxeEntry, ipv6Entry, diskEntry), true, true},
		"only the network":         {order(pxeEntry), true, false},
		"a disk, then the network": {order(diskEntry, pxeEntry), false, true},
	} {
		t.Run(name, func(t *testing.T) {
			s := setup{quirks: redfish.Quirks{NoOverride: true, BootOrder: tc.order, ResetTypes: []string{"On", "ForceOff", "Off"}, ResetTypesInActionInfo: true}}
			for device, works := range map[string]bool{devicePXE: tc.netboot, deviceDisk: tc.disk} {
				emulate(t, s, func(t *testing.T, e *emulator) {
					c := e.controller(t)
					if err := c.boot(t.Context(), device); works {
						must(t, err)
						e.want(t, "off", "on default")
						wantBootWarning(t, c, "")
					} else {
						wantError(t, err, "no boot override", "boot order")
						e.want(t)
					}
					if patches := e.matching(func(r seenRequest) bool { return r.method == http.MethodPatch }); len(patches) > 0 {
						t.Errorf("wrote %v", patches)
					}
				})
			}
		})
	}
}
