//go:build linux

package volume

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/disk"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/self"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// mismatch says why a disk is not one that a volume asks for, apart from its name.
func mismatch(v spec.Volume, d disk.Device) string {
	modelMatches, _ := path.Match(strings.ToLower(v.Model), strings.ToLower(d.Model))
	switch {
	case d.Size < v.MinBytes:
		return "smaller than min_size"
	case v.MaxBytes > 0 && d.Size > v.MaxBytes:
		return "larger than max_size"
	case v.Model != "" && !modelMatches:
		return "of another model"
	case v.Transport != "" && v.Transport != d.Transport:
		return "on another transport"
	case v.Rotational != nil && *v.Rotational && !d.Rotational:
		return "not rotational"
	case v.Rotational != nil && !*v.Rotational && d.Rotational:
		return "rotational"
	}
	return ""
}

// chooser hands out disks, each once.
type chooser struct {
	node    self.Node
	listing disk.Listing
	consent spec.Consent
	taken   []takenDisk
}

type takenDisk struct {
	disk.Device
	why string
}

// newChooser keeps back the disks of the partition, the OS and the volumes that there are.
func newChooser(n self.Node, l disk.Listing, names []string, consent spec.Consent) (*chooser, error) {
	c := &chooser{node: n, listing: l, consent: consent}
	partitions, err := l.Partitions()
	if err != nil {
		return nil, err
	}
	for _, p := range partitions {
		if p.HasUUID(n.UUID("persist")) {
			c.take(p.Disk, "holds the persistent partition")
		}
		for _, name := range names {
			if p.HasUUID(uuidOf(n, name)) {
				c.take(p.Disk, "holds the volume "+name)
			}
		}
	}
	for _, d := range l.Searchable() {
		if hasOS, err := d.HasOS(n); err != nil {
			return nil, err
		} else if hasOS {
			c.take(d, "holds the OS")
		}
	}
	return c, nil
}

func (c *chooser) take(d disk.Device, why string) { c.taken = append(c.taken, takenDisk{d, why}) }

// objection also covers the members of an array that is taken, and an array on a disk that is.
func (c *chooser) objection(v spec.Volume, d disk.Device) string {
	for _, t := range c.taken {
		if t.Carries(d) || d.Carries(t.Device) {
			return t.why
		}
	}
	return mismatch(v, d)
}

// matches lists the smallest first. Kernel names move between boots, so they have no part in the order.
func (c *chooser) matches(v spec.Volume) []disk.Device {
	disks := slices.DeleteFunc(c.listing.Disks(), func(d disk.Device) bool { return c.objection(v, d) != "" })
	slices.SortStableFunc(disks, func(a, b disk.Device) int {
		return cmp.Or(cmp.Compare(a.Size, b.Size), cmp.Compare(a.WWN, b.WWN), cmp.Compare(a.Serial, b.Serial))
	})
	return disks
}

// chooseAll serves first the volumes that name their disk, and then those that have the fewest to choose from.
func (c *chooser) chooseAll(volumes []spec.Volume) (map[string]disk.Device, error) {
	choices := func(v spec.Volume) int {
		if v.Disk != "" {
			return -1
		}
		return len(c.matches(v))
	}
	chosen := map[string]disk.Device{}
	for _, v := range slices.SortedStableFunc(slices.Values(volumes), func(a, b spec.Volume) int { return choices(a) - choices(b) }) {
		d, err := c.choose(v)
		if err == nil {
			err = d.RequireConsent(c.node, c.consent, "the volume's disk")
		}
		if refused, ok := errors.AsType[*nodeapi.RefusedError](err); ok {
			refused.Finding = "volume " + v.Name + " cannot be made: " + refused.Finding
		}
		if err != nil {
			return nil, err
		}
		c.take(d, "is chosen for the volume "+v.Name)
		chosen[v.Name] = d
	}
	return chosen, nil
}

const minBytes = disk.GiB

func (c *chooser) choose(v spec.Volume) (disk.Device, error) {
	if v.Disk == "" {
		return c.chooseByTraits(v)
	}
	choice, err := c.listing.Choose(v.Disk, minBytes, "the volume's disk")
	if err != nil {
		return disk.Device{}, err
	}
	if why := c.objection(v, choice.Disk); why != "" {
		return disk.Device{}, &nodeapi.RefusedError{Finding: describe(choice.Disk) + ": " + why, Remedy: "Name another disk, or correct the volume's selector"}
	}
	return choice.Disk, nil
}

// chooseByTraits takes a disk with data only if no other matches. It never picks among several which one to erase.
func (c *chooser) chooseByTraits(v spec.Volume) (disk.Device, error) {
	var used []disk.Device
	for _, d := range c.matches(v) {
		if usable, err := c.isUsable(v, d); err != nil {
			return d, err
		} else if !usable {
			continue
		}
		if blank, err := d.IsBlank(); err != nil || blank {
			return d, err
		}
		used = append(used, d)
	}
	if len(used) == 1 {
		return used[0], nil
	}
	refusal := &nodeapi.RefusedError{Finding: "no disk matches it", Remedy: "Correct the volume's selector, or add a disk"}
	if len(used) > 1 {
		refusal = &nodeapi.RefusedError{Finding: "several disks match it, and all hold data", Remedy: "Name the one to erase as the volume's disk"}
	}
	for _, d := range c.listing.Disks() {
		why := c.objection(v, d)
		if why == "" && slices.ContainsFunc(used, d.Is) {
			why = "holds data"
		}
		refusal.Finding += "; " + describe(d) + ": " + cmp.Or(why, "too small, read-only, or used only when named")
	}
	return disk.Device{}, refusal
}

// isUsable asks the partition's selector. A transport, such as usb, counts as naming the disks that it would pass over.
func (c *chooser) isUsable(v spec.Volume, d disk.Device) (bool, error) {
	named := ""
	if v.Transport != "" && !slices.Contains([]string{"sata", "sas", "nvme"}, v.Transport) {
		named = d.Path
	}
	others := slices.DeleteFunc(c.listing.Disks(), d.Is)
	choice, err := c.listing.Without("", others...).Choose(named, minBytes, "")
	if errors.As(err, new(*nodeapi.RefusedError)) {
		return false, nil
	}
	return choice.Disk.Is(d), err
}

func describe(d disk.Device) string {
	traits := slices.DeleteFunc([]string{fmt.Sprintf("%d bytes", d.Size), d.Transport, d.Model}, func(s string) bool { return s == "" })
	return d.StableName() + " (" + strings.Join(traits, ", ") + ")"
}
