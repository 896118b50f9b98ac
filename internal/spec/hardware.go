package spec

import (
	"encoding/hex"
	"fmt"
	"net"
	"path"
	"regexp"
	"strings"
	"unicode"
)

var macForms = regexp.MustCompile(`^(?:` +
	`[0-9a-f]{1,2}(?::[0-9a-f]{1,2}){5}|` + // BSD's arp drops leading zeros
	`[0-9a-f]{2}(?:[-. ][0-9a-f]{2}){5}|` +
	`[0-9a-f]{4}(?:[-.][0-9a-f]{4}){2}|` +
	`[0-9a-f]{6}-?[0-9a-f]{6})$`)

// ParseMAC takes a unicast Ethernet address in any of the forms that
// operating systems, switches and BMCs print.
func ParseMAC(s string) (MAC, error) {
	text := strings.ToLower(word(s))
	if !macForms.MatchString(text) {
		return "", fmt.Errorf("%q is not a MAC address; write its six bytes like 52:54:00:12:34:56", s)
	}
	var digits strings.Builder
	for _, group := range strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(":-. ", r) }) {
		digits.WriteString(strings.Repeat("0", len(group)%2) + group)
	}
	address, err := hex.DecodeString(digits.String())
	if err != nil {
		return "", err
	}
	mac := MAC(net.HardwareAddr(address).String())
	if address[0]&1 == 1 || strings.Trim(digits.String(), "0") == "" {
		return mac, fmt.Errorf("%q is a multicast or all-zero address, which no network card has; give the MAC of the port that netboots", s)
	}
	return mac, nil
}

// ParseArchitecture takes amd64 or arm64, or the names that uname has for them.
func ParseArchitecture(s string) (string, error) {
	switch strings.ToLower(word(s)) {
	case "x86_64", "x86-64", "x64":
		return "amd64", nil
	case "aarch64":
		return "arm64", nil
	}
	return oneOf("a supported architecture", s, "amd64", "arm64")
}

// ParseBootMode takes uefi or legacy, also as efi and bios.
func ParseBootMode(s string) (string, error) {
	switch strings.ToLower(word(s)) {
	case "efi":
		return "uefi", nil
	case "bios":
		return "legacy", nil
	}
	return oneOf("a boot mode", s, "uefi", "legacy")
}

// ParseDisk takes the path of a device under /dev.
func ParseDisk(s string) (string, error) {
	disk := path.Clean(word(s))
	odd := strings.ContainsFunc(disk, func(r rune) bool { return !unicode.IsPrint(r) || r == ' ' || r == unicode.ReplacementChar })
	if odd || !strings.HasPrefix(disk, "/dev/") || strings.Contains(s, "/../") || len(disk) > MaxPathBytes {
		return disk, fmt.Errorf("%q is not a disk's path; give one under /dev, best a link in /dev/disk/by-id, or leave it out for the smallest disk", s)
	}
	return disk, nil
}
