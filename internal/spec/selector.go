package spec

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/api/resource"
)

// This file parses the parts of a volume that choose its disk.

// Transports are the names that lsblk has for how a disk is attached.
var Transports = []string{"nvme", "sata", "sas", "ata", "virtio", "usb", "mmc", "fc", "fcoe", "iscsi", "spi", "sbp"}

var byteCount = regexp.MustCompile(`^(\d{1,18}) ?(?:B|BYTES)$`)

// ParseVolumeDisk takes the path of a device under /dev.
func ParseVolumeDisk(s string) (string, error) {
	disk, err := ParseDisk(s)
	if err != nil {
		return disk, fmt.Errorf("%q is not a disk's path; give one under /dev, best a link in /dev/disk/by-id", s)
	}
	return disk, nil
}

// ParseDiskSize takes a bound on a disk's size, such as 960GB, 1.5 TiB or
// 960197124096B, and returns bytes. It does not round, so that a bound can be exact.
func ParseDiskSize(s string) (int64, error) {
	text := strings.ToUpper(word(s))
	var size resource.Quantity
	if parts := byteCount.FindStringSubmatch(text); parts != nil {
		size = resource.MustParse(parts[1])
	} else if parts := sizeForm.FindStringSubmatch(text); parts != nil {
		size = resource.MustParse(parts[1] + parts[2] + strings.ToLower(parts[3]))
	} else {
		return 0, fmt.Errorf("%q is not a size; give a number and a unit, like 960GB, 2TiB or 960197124096B", s)
	}
	if size.CmpInt64(MinDiskBytes) < 0 || size.CmpInt64(MaxDiskBytes) > 0 {
		return size.Value(), fmt.Errorf("%s is no use as a bound on a disk's size; use from 1MB to 1024TiB, or leave it out", s)
	}
	return size.Value(), nil
}

// FormatDiskSize reverses ParseDiskSize, in the largest unit that loses nothing.
func FormatDiskSize(bytes int64) string {
	for _, unit := range []struct {
		name  string
		bytes int64
	}{{"TiB", 1 << 40}, {"TB", 1e12}, {"GiB", 1 << 30}, {"GB", 1e9}} {
		if bytes%unit.bytes == 0 {
			return strconv.FormatInt(bytes/unit.bytes, 10) + unit.name
		}
	}
	return strconv.FormatInt(bytes, 10) + "B"
}

// ParseModelPattern takes a pattern for a disk's model, as path.Match reads it.
func ParseModelPattern(s string) (string, error) {
	pattern := word(s)
	if pattern == "" || len(pattern) > MaxModelBytes || strings.ContainsFunc(pattern, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return pattern, fmt.Errorf("%q is not a disk's model; give up to %d printable characters, like \"Samsung SSD 9*\"", s, MaxModelBytes)
	}
	if _, err := path.Match(pattern, ""); err != nil {
		return pattern, fmt.Errorf("%q is a malformed pattern; use * for any text, ? for one character and [a-z] for one of a range, and put \\ before a [ or \\ that stands for itself", s)
	}
	return pattern, nil
}

// ParseTransport takes one of Transports.
func ParseTransport(s string) (string, error) {
	transport, err := oneOf("a transport", s, Transports...)
	switch transport {
	case "ssd", "flash":
		err = fmt.Errorf("%q is not a transport; use rotational = false", s)
	case "hdd":
		err = fmt.Errorf("%q is not a transport; use rotational = true", s)
	case "pcie", "pci", "m.2", "u.2":
		err = fmt.Errorf("%q is not a transport; you probably mean nvme", s)
	}
	return transport, err
}

// selector is the volume with only what chooses its disk, in a form that can be compared.
func (v Volume) selector() string {
	v.Name, v.Path, v.Filesystem = "", "", ""
	return string(marshal(v))
}

// CheckSelector refuses one that would match every disk, or none.
func (v Volume) CheckSelector() error {
	switch {
	case v.selector() == Volume{}.selector():
		return errors.New("nothing says which disk to use; set disk, or any of min_size, max_size, model, transport and rotational")
	case v.MaxBytes > 0 && v.MinBytes > v.MaxBytes:
		return fmt.Errorf("min_size (%d bytes) is more than max_size (%d bytes), so no disk can match; swap or widen them", v.MinBytes, v.MaxBytes)
	}
	return nil
}
