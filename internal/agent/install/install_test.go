//go:build linux

package install

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/disk"
)

func TestTheOSGoesBehindTheLeadingNetworkEntries(t *testing.T) {
	const entries = "Boot0000* IPv4 Slot 1\tPciRoot(0x0)/MAC(020000000001,1)\nBoot0001  debian\tHD(1,GPT)\n" +
		"Boot0002* PXE Device 2\tVenHw(3a191845)\nBoot000A* Flatcar (liveboot)\tHD(1,GPT)\n"
	for before, want := range map[string]string{
		"BootOrder: 000A,0000,0002,0001\n": "0000,0002,000A,0001",
		"BootOrder: 0000,0001,0002\n":      "0000,000A,0001,0002",
		"No BootOrder is set\n":            "000A",
	} {
		if got := strings.Join(parseFirmware("BootCurrent: 0000\n"+before+entries).wantedOrder(), ","); got != want {
			t.Errorf("%q gave %s, want %s", before, got, want)
		}
	}
}

func TestThePendingFileKeepsItsFormat(t *testing.T) {
	const stored = `{"format":1,"hardware_id":"[\"\",\"S\",1]","entries":[{"node":"/dev/sda1","start":17179869184,"size":1048576,"type":"T","uuid":"AB","name":"persist"}]}`
	var read disk.Pending
	if err := json.Unmarshal([]byte(stored), &read); err != nil {
		t.Fatal(err)
	}
	table := []disk.Partition{{Entry: disk.Entry{Node: "/dev/sda9", Start: disk.MiB}}, {Entry: read.Entries[0]}}
	written, err := json.Marshal(disk.Pending{Format: 1, HardwareID: read.HardwareID, Entries: beyondOS(table)})
	if err != nil || string(written) != stored {
		t.Errorf("got %s, %v", written, err)
	}
}

func TestKernelArgumentsStayTextForGRUB(t *testing.T) {
	if got, want := grubLine([]string{`a=$b`, `c="\`}), "\n"+`set linux_append="$linux_append a=\$b c=\"\\"`+"\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
