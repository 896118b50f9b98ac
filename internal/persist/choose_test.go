package persist_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/liveboot/terraform-provider-liveboot/internal/persist"
	"github.com/liveboot/terraform-provider-liveboot/internal/testenv"
)

type choice struct {
	Disk, Serial string
	Rejected     []struct{ Path, Reason string }
	Warnings     []string
}

func scriptFile(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "persist")
	check(t, os.WriteFile(path, persist.Script(), 0o644))
	return path
}

func chooser(t *testing.T) func(listing string, args ...string) (choice, error) {
	t.Helper()
	testenv.Tool(t, "jq")
	bash, script := testenv.Tool(t, "bash"), scriptFile(t)
	if exec.Command(bash, "-c", "shopt -s inherit_errexit").Run() != nil {
		testenv.Missing(t, "bash 4.4 or later")
	}
	return func(listing string, args ...string) (choice, error) {
		var stderr bytes.Buffer
		cmd := exec.Command(bash, append([]string{script, "choose"}, args...)...)
		cmd.Stdin, cmd.Stderr = strings.NewReader(listing), &stderr
		out, err := cmd.Output()
		if err != nil {
			return choice{}, errors.New(stderr.String())
		}
		var c choice
		err = json.Unmarshal(out, &c)
		return c, err
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}

func fixture(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("testdata", name))
	check(t, err)
	return string(content)
}

func TestChooseSaysWhyEachOtherDeviceLost(t *testing.T) {
	got, err := chooser(t)(fixture(t, "lsblk-crowded.json"))
	check(t, err)
	if got.Disk != "/dev/sdj" || len(got.Warnings) != 0 {
		t.Errorf("got %+v, want the SSD, although it is in use, and no warning", got)
	}
	want := map[string]string{
		"loop0": "type loop", "zram0": "memory", "sr0": "type rom", "nbd0": "network", "sda": "empty",
		"sdb": "USB", "sdc": "virtual media", "sdd": "read-only", "sde": "smaller than 4 GiB", "sdf": "network",
		"sdg": "network", "sdh": "removable", "sdi": "multipath", "nvme0n1": "larger than /dev/sdj",
	}
	if len(got.Rejected) != len(want) {
		t.Errorf("%d devices lost, want %d", len(got.Rejected), len(want))
	}
	for _, loser := range got.Rejected {
		contains(t, loser.Reason, want[filepath.Base(loser.Path)])
	}
}

func TestChoose(t *testing.T) {
	choose, crowded := chooser(t), fixture(t, "lsblk-crowded.json")
	disks := func(fields ...string) string {
		for i, f := range fields {
			fields[i] = fmt.Sprintf(`{"name": "xd%c", "type": "disk", %s}`, 'a'+i, f)
		}
		return `{"blockdevices": [` + strings.Join(fields, ",") + `]}`
	}
	const (
		sdCard   = `"size": 6e10, "hotplug": true, "subsystems": "block:mmc:mmc_host:pci"`
		eMMC     = `"size": 6e10, "hotplug": false, "tran": "mmc"`
		mirrored = `"size": 9e11, "fstype": "isw_raid_member", "children": [{"name": "md126", "type": "raid1", "size": 8e11}, {"name": "md127", "type": "md"}], "serial": `
		mdHalf   = `"size": 9e11, "children": [{"name": "part", "type": "part", "children": [{"name": "md0", "type": "raid1", "size": 5e10}]}], "serial": `
	)
	for _, c := range []struct{ name, listing, args, want, wantError string }{
		{name: "USB when named", listing: crowded, args: "--disk /dev/sdb", want: "/dev/sdb"},
		{name: "a bare kernel name", listing: crowded, args: "--disk=nvme0n1", want: "/dev/nvme0n1"},
		{name: "by WWN", listing: crowded, args: "--disk /dev/disk/by-id/wwn-0x5002538e40a1b2c3", want: "/dev/sdj"},
		{name: "by serial number", listing: crowded, args: "--disk /dev/disk/by-id/nvme-NVMe_2T_NV1", want: "/dev/nvme0n1"},
		{name: "by lsblk's link", listing: crowded, args: "--disk /dev/disk/by-id/usb-Stick_STICK1-0:0", want: "/dev/sdb"},
		{name: "a lower minimum", listing: crowded, args: "--min-bytes 2000000000", want: "/dev/sde"},
		{name: "nothing large enough", listing: crowded, args: "--min-bytes 3000000000000", wantError: "/dev/sdj (223.5 GiB, sata, SSD 240, SSD1): smaller than"},
		{name: "named but read-only", listing: crowded, args: "--disk /dev/sdd", wantError: "/dev/sdd cannot be used"},
		{name: "a named partition", listing: crowded, args: "--disk /dev/sdj1", wantError: "not a whole disk"},
		{name: "named but absent", listing: crowded, args: "--disk /dev/disk/by-id/ata-none", wantError: "not a disk of this machine"},
		{name: "no devices", listing: disks(), wantError: "no fixed, writable, local disk"},
		{name: "no input", wantError: "not the output of"},
		{name: "sizes not in bytes", listing: disks(`"size": "10G"`), wantError: "not the output of"},
		{name: "a bad minimum", listing: crowded, args: "--min-bytes 4G", wantError: "number of bytes"},
		{name: "a missing value", listing: crowded, args: "--disk", wantError: "usage"},
		{
			name: "values as strings, or null", want: "/dev/xdc",
			listing: disks(`"size": "10000000000", "ro": "0", "rm": "1"`, `"size": "100000000000", "ro": "0", "rm": "0"`,
				`"size": "90000000000", "ro": "0", "rm": "0", "tran": null`, `"size": null`),
		},
		{name: "a hypervisor's virtual disk", listing: disks(`"size": 9e10, "vendor": "VMware", "model": "Virtual disk"`), want: "/dev/xda"},
		{name: "a hot-swap bay", listing: disks(`"size": 4e11, "rm": true, "tran": "sata"`, `"size": 9e12, "tran": "sas"`), want: "/dev/xda"},
		{name: "only hot-swap bays", listing: disks(`"size": 6e10, "rm": true, "tran": "usb"`, `"size": 9e12, "rm": true, "tran": "sas"`), want: "/dev/xdb"},
		{name: "an SD card", listing: disks(sdCard, `"size": 9e11`), want: "/dev/xdb"},
		{name: "only an SD card", listing: disks(sdCard), wantError: "a memory card, so used only when named"},
		{name: "eMMC beside a disk", listing: disks(eMMC, `"size": 9e11`), want: "/dev/xdb"},
		{name: "eMMC when named", listing: disks(eMMC, `"size": 9e11`), args: "--disk /dev/xda", want: "/dev/xda"},
		{name: "only eMMC", listing: disks(eMMC), want: "/dev/xda"},
		{name: "a firmware mirror", listing: disks(mirrored+`"A"`, mirrored+`"B"`, `"size": 9e12`), wantError: "part of the firmware's RAID volume /dev/md126, which is used only when named"},
		{name: "one when named", listing: disks(mirrored+`"A"`, mirrored+`"B"`), args: "--disk /dev/md126", want: "/dev/md126"},
		{name: "its container", listing: disks(mirrored+`"A"`, mirrored+`"B"`), args: "--disk /dev/md127", wantError: "not a whole disk"},
		{name: "an md mirror when named", listing: disks(mdHalf+`"A"`, mdHalf+`"B"`), args: "--disk md0", want: "/dev/md0"},
		{name: "one that is too small", listing: disks(mdHalf + `"A"`), args: "--disk md0 --min-bytes 60000000000", wantError: "md0 cannot be used"},
		{name: "a larger disk beside an md mirror", listing: disks(mdHalf+`"A"`, mdHalf+`"B"`, `"size": 9e10`), want: "/dev/xdc"},
		{name: "half of one, when named", listing: disks(mirrored+`"A"`, mirrored+`"B"`), args: "--disk /dev/xdb", want: "/dev/xdb"},
		{name: "a smaller disk beside one", listing: disks(mirrored+`"A"`, mirrored+`"B"`, `"size": 9e10`), want: "/dev/xdc"},
		{name: "a tie", listing: disks(`"size": 9e10, "serial": "B"`, `"size": 9e10, "serial": "A"`), want: "/dev/xdb"},
		{name: "a tie that only kernel names could break", listing: disks(`"size": 9e10`, `"size": 9e10`), wantError: "tells /dev/xda from /dev/xdb"},
		{name: "two paths to one disk", listing: disks(`"size": 9e10, "wwn": "0x1"`, `"size": 9e10, "wwn": "0x1"`), want: "/dev/xda"},
		{
			name: "a serial number that two namespaces share", args: "--disk /dev/disk/by-id/nvme-M_S", wantError: "tells /dev/xda from /dev/xdb",
			listing: disks(`"size": 9e10, "serial": "S", "wwn": "eui.1"`, `"size": 8e10, "serial": "S", "wwn": "eui.2"`),
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, err := choose(c.listing, strings.Fields(c.args)...)
			if got.Disk != c.want || (err == nil) != (c.wantError == "") {
				t.Fatalf("got %q, %v; want %q", got.Disk, err, c.want+c.wantError)
			}
			if err != nil {
				contains(t, err.Error(), c.wantError)
			}
		})
	}
}

func TestOrderAndKernelNamesNeverChangeTheWinner(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "20", "rapid.nofailfile": "true"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			check(t, f.Value.Set(value))
		}
	}
	type device struct {
		Name   string `json:"name"`
		Type   string `json:"type"`
		Size   int64  `json:"size"`
		Tran   string `json:"tran"`
		Serial string `json:"serial"`
	}
	choose := chooser(t)
	rapid.Check(t, func(t *rapid.T) {
		devices := []device{{Type: "disk", Size: 2e12, Tran: "nvme", Serial: "Z"}}
		want := devices[0]
		for _, serial := range rapid.SliceOfNDistinct(rapid.StringMatching(`[A-F]{3}`), 1, 6, rapid.ID).Draw(t, "serials") {
			d := device{
				Type: "disk", Serial: serial,
				Size: rapid.SampledFrom([]int64{24e10, 48e10, 2e9, 0}).Draw(t, "size"),
				Tran: rapid.SampledFrom([]string{"sata", "nvme", "usb", "fc"}).Draw(t, "transport"),
			}
			devices = append(devices, d)
			fit := d.Size > 2e9 && d.Tran != "usb" && d.Tran != "fc"
			if fit && (d.Size < want.Size || d.Size == want.Size && d.Serial < want.Serial) {
				want = d
			}
		}
		devices = rapid.Permutation(devices).Draw(t, "order")
		for i, letter := range rapid.Permutation([]rune("abcdefg")[:len(devices)]).Draw(t, "names") {
			devices[i].Name = "sd" + string(letter)
		}
		listing, err := json.Marshal(map[string][]device{"blockdevices": devices})
		if err != nil {
			t.Fatal(err)
		}
		if got, err := choose(string(listing)); err != nil || got.Serial != want.Serial {
			t.Fatalf("got %q, %v; want %q", got.Serial, err, want.Serial)
		}
	})
}

func TestScriptPassesShellcheck(t *testing.T) {
	if out, err := exec.Command(testenv.Tool(t, "shellcheck"), scriptFile(t)).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
