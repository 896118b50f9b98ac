package spec

import (
	"errors"
	"net"
	"strconv"
	"strings"
)

// BMC says how to reach a machine's management controller.
type BMC struct {
	// URL is in the form ipmi://host:port.
	URL string `json:"url"`
	// Credentials names a login in the provider's configuration.
	Credentials string `json:"credentials"`
	// BootMode is uefi or legacy.
	BootMode string `json:"boot_mode"`
}

// ParseBMCURL takes ipmi://host[:port], or the same without the scheme.
func ParseBMCURL(s string) (string, error) {
	if strings.Contains(s, "@") {
		return "", errors.New("the BMC's URL holds a login, which would be stored in state; remove it, and put it in the provider's bmc_credentials")
	}
	host, port, err := parseHostPort(s, "ipmi", DefaultIPMIPort)
	if err != nil {
		return "", err
	}
	return "ipmi://" + net.JoinHostPort(host, strconv.Itoa(port)), nil
}
