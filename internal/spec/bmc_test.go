package spec

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestEverySpellingOfABMCHasOneURL(t *testing.T) {
	checkForms(t, ParseBMCURL, forms{
		good: map[string][]string{
			"ipmi://192.0.2.1:623":      {"192.0.2.1", "IPMI://192.0.2.1/"},
			"ipmi://[2001:db8::1]:6230": nil,
			"redfish://bmc.example.com:443": {
				"Redfish://BMC.example.com.\n", "redfish://bmc.example.com/", "redfish://bmc.example.com/redfish/v1/", "redfish://bmc.example.com/redfish/v1/Systems",
			},
			"redfish://[2001:db8::1]:8443/System.Embedded.1": {
				"redfish://[2001:DB8:0::1]:8443/System.Embedded.1/", "redfish://[2001:db8::1]:8443/redfish/v1/Systems/System.Embedded.1/",
			},
			"redfish://bmc:443/redfish-1": {"redfish://bmc/redfish/v1/systems/redfish-1"},
		},
		bad: map[string]string{
			"https://bmc": "redfish://", "ipmi://": "not an IP", "ipmi://bmc/1": "path", "redfish:///1": "not an IP", "redfish://bmc:0": "port",
			"ipmi://admin:canary@bmc": "bmc_credentials", "redfish://admin:canary@bmc": "bmc_credentials",
			"ipmi://bmc?password=canary": "query", "redfish://bmc/1?password=canary": "query",
			"redfish://bmc/redfish/v1/Managers/1": "names no system", "redfish://bmc/redfish/v1/Chassis": "names no system",
			"redfish://bmc/redfish/v1/Systems/1/Bios": "names no system", "redfish://bmc/..": "names no system", "redfish://bmc/a%2Fb": "names no system",
		},
	})
}

func TestOnlySoundCipherSuitesCanBePinned(t *testing.T) {
	for _, n := range []int64{3, 17} {
		if got, err := ParseCipherSuite(n); err != nil || int64(got) != n {
			t.Errorf("%d gave %d, %v", n, got, err)
		}
	}
	for n, want := range map[int64]string{0: "no password", 1: "encrypts nothing", 16: "encrypts nothing", 4: "RC4", 8: "MD5", -1: "not an IPMI", 256 + 3: "not an IPMI"} {
		wantError(t, fmt.Sprint(n), failure(ParseCipherSuite(n)), want)
	}
}

func TestFingerprintsAreTakenAsToolsPrintThem(t *testing.T) {
	normal := strings.Repeat("0A:F1:", 15) + "0A:F1"
	bare := strings.Repeat("0af1", 16)
	checkForms(t, ParseFingerprint, forms{
		good: map[string][]string{normal: {
			"sha256 Fingerprint=" + normal + "\n", "SHA256 Fingerprint=" + normal, "SHA-256 " + normal, "sha256:" + bare, bare,
			strings.Repeat("0A F1 ", 8) + "\r\n" + strings.Repeat("0A F1 ", 8),
		}},
		bad: map[string]string{"": "SHA-256", "SHA1 Fingerprint=" + normal[:59]: "-sha256", bare[:40]: "64", bare + "00": "64", "canary": "SHA-256"},
	})
}

func TestUUIDsAreTakenAsToolsPrintThem(t *testing.T) {
	const normal = "00112233-4455-6677-8899-aabbccddeeff"
	bare := strings.ReplaceAll(normal, "-", "")
	checkForms(t, ParseUUID, forms{
		good: map[string][]string{normal: {strings.ToUpper(normal) + "\r\n", "{" + normal + "}", bare}},
		bad:  map[string]string{"": "UUID", normal[:35]: "UUID", strings.Repeat("0", 32): "UUID", strings.Repeat("F", 32): "UUID"},
	})
}

func TestBMCSettingsMustAgree(t *testing.T) {
	const ipmi, redfish = "ipmi://bmc:623", "redfish://bmc:443"
	for b, want := range map[BMC]string{
		{URL: ipmi, CipherSuite: 3}:                      "",
		{URL: redfish}:                                   "",
		{URL: redfish, Fingerprint: "f"}:                 "",
		{URL: ipmi, Insecure: true}:                      "remove bmc.insecure",
		{URL: ipmi, CABundle: "c"}:                       "remove bmc.ca_bundle",
		{URL: redfish, CipherSuite: 17}:                  "bmc.cipher_suite is for IPMI",
		{URL: redfish, Fingerprint: "f", Insecure: true}: "bmc.fingerprint and bmc.insecure",
		{URL: redfish, CABundle: "c", Fingerprint: "f"}:  "keep only one",
	} {
		if err := b.Validate(); want != "" {
			wantError(t, fmt.Sprint(b), err, want)
		} else if err != nil {
			t.Errorf("%+v: %v", b, err)
		}
	}
}

func TestUnusedBMCSettingsStayOutOfARecord(t *testing.T) {
	got, err := json.Marshal(BMC{URL: "u", Credentials: "c", BootMode: "uefi"})
	if want := `{"url":"u","credentials":"c","boot_mode":"uefi"}`; err != nil || string(got) != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}
