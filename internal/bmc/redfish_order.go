package bmc

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// bootOrder is the firmware's own, which applies where no override does. It is
// only ever read.
type bootOrder struct {
	Order   []string `json:"BootOrder"`
	Aliases []string `json:"AliasBootOrder"`
	InForce string   `json:"BootOrderPropertySelection"`
	Options link     `json:"BootOptions"`
}

func (o bootOrder) references() []string {
	if o.InForce == "AliasBootOrder" {
		return o.Aliases
	}
	return o.Order
}

// bootOption is one entry of a boot order.
type bootOption struct {
	Reference                          string `json:"BootOptionReference"`
	Enabled                            *bool  `json:"BootOptionEnabled"`
	Alias, DisplayName, UefiDevicePath string
}

// Few vendors give an entry an alias and some give it no device path, so its
// names count too. Each is matched as a line of its own.
var (
	diskWords    = regexp.MustCompile(`(?im)\b(hd|nvme|sata|i?scsi)\(|hard ?(disk|drive)|^hdd$`)
	ipv6Words    = regexp.MustCompile(`(?i)ipv?6`)
	networkWords = regexp.MustCompile(`(?im)pxe|http|ipv4\(|^network$|^nic\.`)
)

// device is devicePXE for any netboot that the boot server answers, HTTP's
// too, and empty if it is not known. The firmware gets past an entry that is
// disabled, or that asks by IPv6 and has no answer.
func (o bootOption) device() (device string, passed bool) {
	switch text := strings.Join([]string{o.Reference, o.Alias, o.DisplayName, o.UefiDevicePath}, "\n"); {
	case o.Enabled != nil && !*o.Enabled:
		return "", true
	case diskWords.MatchString(text):
		return deviceDisk, false
	case ipv6Words.MatchString(text):
		return "", true
	case networkWords.MatchString(text):
		return devicePXE, false
	}
	return "", false
}

func (d *redfishDriver) netbootsByOrder(ctx context.Context) bool {
	var devices []string
	system, pending, err := d.readBoot(ctx)
	if err == nil {
		devices, err = d.orderedDevices(ctx, system.Boot, pending)
	}
	if err != nil {
		d.bmc.log.DebugContext(ctx, "the boot order cannot be read", "error", err)
	}
	return startsWithNetwork(devices)
}

func startsWithNetwork(devices []string) bool { return len(devices) > 0 && devices[0] == devicePXE }

// requireInOrder is for firmware that has no override, as HPE Cray EX's has
// none. A disk need not be first: the boot server does not answer an installed node.
func (d *redfishDriver) requireInOrder(ctx context.Context, device string, current, pending boot) error {
	devices, err := d.orderedDevices(ctx, current, pending)
	switch {
	case err != nil:
		return err
	case device == devicePXE && !startsWithNetwork(devices):
		return fmt.Errorf("PXE %w: the BMC has no boot override; put the network first in the firmware's boot order", errBootDevice)
	case device == deviceDisk && !slices.Contains(devices, deviceDisk):
		return fmt.Errorf("the disk %w: the BMC has no boot override; add the disk to the firmware's boot order, or run the node live", errBootDevice)
	}
	return nil
}

// orderedDevices lists what the firmware will try after its next reset, which
// is when a pending order takes effect.
func (d *redfishDriver) orderedDevices(ctx context.Context, current, pending boot) ([]string, error) {
	pending.InForce = cmp.Or(pending.InForce, current.InForce)
	references := pending.references()
	if len(references) == 0 {
		references = current.references()
	}
	options, err := d.bootOptions(ctx, current.Options.To)
	if err != nil {
		return nil, err
	}
	var devices []string
	for _, reference := range references {
		if device, passed := cmp.Or(options[reference], bootOption{Reference: reference}).device(); !passed {
			devices = append(devices, device)
		}
	}
	return devices, nil
}

// bootOptions returns by their references those that the BMC will show.
func (d *redfishDriver) bootOptions(ctx context.Context, collection string) (map[string]bootOption, error) {
	options := map[string]bootOption{}
	if collection == "" {
		return options, nil
	}
	members, err := d.members(ctx, collection)
	if err != nil && !refused(err) {
		return nil, err
	}
	for _, member := range members {
		option, _, err := get[bootOption](ctx, d.service, member.To)
		if err != nil && !refused(err) {
			return nil, err
		}
		options[option.Reference] = option
	}
	return options, nil
}
