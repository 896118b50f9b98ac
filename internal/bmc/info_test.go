package bmc

import "testing"

func TestAGUIDContradictsOnlyAnotherMachinesUUID(t *testing.T) {
	info := Info{GUID: formatGUID([]byte{0x00, 0x11, 0x22, 0x33, 0x44, 0x55, 0x66, 0x77, 0x88, 0x99, 0xaa, 0xbb, 0xcc, 0xdd, 0xee, 0xff})}
	for uuid, want := range map[string]bool{
		"33221100-5544-7766-8899-AABBCCDDEEFF": false, // SMBIOS order
		"00112233-4455-6677-8899-aabbccddeeff": false, // RFC 4122 order
		"ffeeddcc-bbaa-9988-7766-554433221100": false, // IPMI order
		"00000000-0000-0000-0000-000000000000": false,
		"03000200-0400-0500-0006-000700080009": false,
		"00020003-0004-0005-0006-000700080009": false,
		"":                                     false,
		"33221100-5544-7766-8899-aabbccddee00": true,
	} {
		if got := info.Contradicts(uuid); got != want {
			t.Errorf("Contradicts(%q) = %v, want %v", uuid, got, want)
		}
		if (Info{}).Contradicts(uuid) {
			t.Errorf("no GUID contradicts %q", uuid)
		}
	}
}

// Some Supermicro BMCs give such a UUID. It still tells one BMC from another.
func TestZerosAndAMACAreAUUID(t *testing.T) {
	info := Info{GUID: normalGUID("00000000-0000-0000-0000-52540000000A")}
	if info.GUID != "00000000-0000-0000-0000-52540000000a" || info.Contradicts(info.GUID) || !info.Contradicts("00000000-0000-0000-0000-52540000000b") {
		t.Errorf("the GUID %q does not tell its BMC from the next", info.GUID)
	}
}
