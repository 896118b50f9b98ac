package spec

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"

	"github.com/google/uuid"
)

const defaultRedfishPort = 443

// BMC says how to reach a machine's management controller.
type BMC struct {
	// URL is in the form ipmi://host:port, redfish://host:port or
	// redfish://host:port/SYSTEM.
	URL string `json:"url"`
	// Credentials names a login in the provider's configuration.
	Credentials string `json:"credentials"`
	// BootMode is uefi or legacy.
	BootMode string `json:"boot_mode"`
	// CipherSuite pins IPMI's. With 0, suite 17 is tried and then 3.
	CipherSuite int `json:"cipher_suite,omitempty"`
	// ExpectedUUID is what the BMC must report. If it is empty, that is the machine's own.
	ExpectedUUID string `json:"expected_uuid,omitempty"`

	// At most one of these says how a Redfish certificate is verified. With
	// none, the system's roots verify it.

	// CABundle is PEM text.
	CABundle string `json:"ca_bundle,omitempty"`
	// Fingerprint is the SHA-256 digest of the BMC's own certificate.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Insecure accepts any certificate.
	Insecure bool `json:"insecure,omitempty"`
}

// Redfish reports whether the BMC is spoken to in Redfish rather than IPMI.
func (b BMC) Redfish() bool { return strings.HasPrefix(b.URL, "redfish://") }

// Split returns the URL without its system's id, and that id, which may be empty.
func (b BMC) Split() (service, system string) {
	scheme, rest, _ := strings.Cut(b.URL, "://")
	host, system, _ := strings.Cut(rest, "/")
	return scheme + "://" + host, system
}

// Validate refuses settings that contradict the URL or each other.
func (b BMC) Validate() error {
	var trust []string
	if b.CABundle != "" {
		trust = append(trust, "bmc.ca_bundle")
	}
	if b.Fingerprint != "" {
		trust = append(trust, "bmc.fingerprint")
	}
	if b.Insecure {
		trust = append(trust, "bmc.insecure")
	}
	var problems []error
	switch given := strings.Join(trust, " and "); {
	case len(trust) > 0 && !b.Redfish():
		problems = append(problems, fmt.Errorf("IPMI has no certificate to verify; remove %s, or use a redfish:// URL", given))
	case len(trust) > 1:
		problems = append(problems, fmt.Errorf("%s each say how to verify the BMC's certificate; keep only one", given))
	}
	if b.CipherSuite != 0 && b.Redfish() {
		problems = append(problems, errors.New("bmc.cipher_suite is for IPMI; remove it, or use an ipmi:// URL"))
	}
	return errors.Join(problems...)
}

// ParseBMCURL takes ipmi://host[:port], the same without the scheme, or
// redfish://host[:port][/SYSTEM].
func ParseBMCURL(s string) (string, error) {
	if strings.Contains(s, "@") {
		return "", errors.New("the BMC's URL holds a login, which would be stored in state; remove it, and put it in the provider's bmc_credentials")
	}
	if strings.ContainsAny(s, "?#") {
		return "", errors.New("the BMC's URL holds a query or a fragment; remove it")
	}
	scheme, rest, given := strings.Cut(word(s), "://")
	switch {
	case given && strings.EqualFold(scheme, "redfish"):
		return parseRedfishURL(rest)
	case given && !strings.EqualFold(scheme, "ipmi"):
		return "", fmt.Errorf("the scheme %q is not supported here; use ipmi://host[:port], or redfish://host[:port][/SYSTEM] for Redfish over HTTPS", scheme)
	}
	host, port, err := parseHostPort(s, "ipmi", DefaultIPMIPort)
	if host == "" {
		return "", err
	}
	return "ipmi://" + net.JoinHostPort(host, strconv.Itoa(port)), err
}

var (
	systemsPath = regexp.MustCompile(`(?i)^/redfish(/v1(/Systems)?)?(/|$)`)
	systemID    = regexp.MustCompile(`^\w[\w.:~+-]{0,254}$`)
)

// parseRedfishURL keeps the case of a system's id, as the BMC does.
func parseRedfishURL(rest string) (string, error) {
	authority, path, _ := strings.Cut(rest, "/")
	host, port, err := parseHostPort(authority, "redfish", defaultRedfishPort)
	if host == "" {
		return "", err
	}
	endpoint := "redfish://" + net.JoinHostPort(host, strconv.Itoa(port))
	id := strings.TrimRight(path, "/")
	if prefix := systemsPath.FindStringSubmatch("/" + id); prefix != nil {
		// Only the collection of systems may be followed by an id.
		if after := ("/" + id)[len(prefix[0]):]; after == "" || prefix[2] != "" {
			id = after
		}
	}
	if id == "" {
		return endpoint, err
	}
	if !systemID.MatchString(id) {
		return endpoint + "/" + id, fmt.Errorf("the path %q names no system; give a system's id, such as /System.Embedded.1, or /redfish/v1/Systems/ID", "/"+path)
	}
	return endpoint + "/" + id, err
}

// ParseCipherSuite takes the two IPMI cipher suites that are sound.
func ParseCipherSuite(n int64) (int, error) {
	const remedy = "use 17 or 3, or leave it out to try 17 and then 3"
	switch n {
	case 3, 17:
		return int(n), nil
	case 0:
		return int(n), errors.New("cipher suite 0 checks no password and encrypts nothing; " + remedy)
	case 1, 2, 6, 7, 11, 15, 16:
		return int(n), fmt.Errorf("cipher suite %d encrypts nothing; %s", n, remedy)
	case 4, 5, 8, 9, 10, 12, 13, 14, 18, 19:
		return int(n), fmt.Errorf("cipher suite %d relies on RC4 or MD5, and is not supported; %s", n, remedy)
	}
	return int(n), fmt.Errorf("%d is not an IPMI cipher suite; %s", n, remedy)
}

// ParseUUID takes a UUID with or without hyphens or braces, and returns it as Linux prints one.
func ParseUUID(s string) (string, error) {
	id, err := uuid.Parse(word(s))
	if err != nil || id == uuid.Nil || id == uuid.Max {
		return "", fmt.Errorf("%q is not a machine's UUID; copy it from the error that named it, like 4c4c4544-0042-3510-8052-b4c04f385732", s)
	}
	return id.String(), nil
}

var fingerprintLabel = regexp.MustCompile(`(?i)^sha2?-?256( fingerprint)?\s*[=:\s]`)

// ParseFingerprint takes a certificate's SHA-256 digest as openssl and browsers
// print it, and returns it as FormatFingerprint does.
func ParseFingerprint(s string) (string, error) {
	digits := strings.ReplaceAll(fingerprintLabel.ReplaceAllString(word(s), ""), ":", "")
	digest, err := hex.DecodeString(strings.Join(strings.Fields(digits), ""))
	if err != nil || len(digest) != sha256.Size {
		return "", errors.New("this is not a SHA-256 fingerprint, which has 64 hexadecimal digits; print it with openssl x509 -noout -fingerprint -sha256")
	}
	return FormatFingerprint([sha256.Size]byte(digest)), nil
}

// FormatFingerprint writes a digest as openssl does: pairs of capitals, with colons.
func FormatFingerprint(digest [sha256.Size]byte) string {
	return strings.ReplaceAll(fmt.Sprintf("% X", digest), " ", ":")
}
