//go:build linux

package disk

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/self"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/persist"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
	"github.com/liveboot/terraform-provider-liveboot/internal/testenv"
)

const (
	mirror = `{"name": "md126", "type": "raid1", "size": 80000000000, "children": [{"name": "md126p1", "type": "md", "size": 1}]}`
	// crowded has a firmware mirror, one over partitions, a member of one that does not run, and two paths to a disk.
	crowded = `{"blockdevices": [
		{"name": "sda", "type": "disk", "size": 90000000000, "serial": "A", "fstype": "isw_raid_member", "children": [` + mirror + `, {"name": "md127", "type": "md"}]},
		{"name": "sdb", "type": "disk", "size": 90000000000, "serial": "B", "children": [` + mirror + `]},
		{"name": "sdc", "type": "disk", "size": "70000000000", "rota": "1", "model": " An  old disk ", "wwn": null, "mountpoints": [null],
			"children": [{"name": "sdc1", "type": "part", "children": [{"name": "md0", "type": "raid1", "size": 5000000000}]}]},
		{"name": "sdd", "type": "disk", "size": 95000000000, "fstype": "linux_raid_member"},
		{"name": "sdf", "type": "disk", "size": 60000000000, "wwn": "0x1", "serial": "a<b"},
		{"name": "sde", "type": "disk", "size": 60000000000, "wwn": "0x1", "serial": "a<b"},
		{"name": "sdg", "type": "disk", "size": null},
		{"name": "sr0", "type": "rom", "size": 1000}]}`
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parse(t *testing.T, text string) Listing {
	t.Helper()
	l, err := ParseListing(text)
	check(t, err)
	return l
}

func paths(devices []Device) (all []string) {
	for _, d := range devices {
		all = append(all, d.Path)
	}
	return all
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func refusal(t *testing.T, err error) string {
	t.Helper()
	if refused, ok := errors.AsType[*nodeapi.RefusedError](err); ok {
		return refused.Error()
	}
	check(t, err)
	return ""
}

// selector runs a filter with the definitions that the script has.
func selector(t *testing.T, filter string) string {
	t.Helper()
	definitions := regexp.MustCompile(`(?s)devices_jq\(\) \{\s*cat <<'JQ'\n(.*?)\nJQ\n`).FindSubmatch(persist.Script())[1]
	cmd := exec.Command(testenv.Tool(t, "jq"), "-r", string(definitions)+" devices | "+filter)
	cmd.Stdin = strings.NewReader(crowded)
	out, err := cmd.Output()
	check(t, err)
	return strings.TrimSpace(string(out))
}

func TestTheAgentAndABootSearchAnArrayAndNotItsMembers(t *testing.T) {
	const want = "/dev/md0 /dev/md126 /dev/sdc /dev/sde"
	equal(t, strings.Join(sortedSet(paths(parse(t, crowded).Searchable())), " "), want)
	equal(t, selector(t, `searchable | map(.path) | sort | join(" ")`), want)
}

func TestAnOldListingIsRead(t *testing.T) {
	d := parse(t, crowded).devices[2]
	equal(t, fmt.Sprintln(d.Path, d.Size, d.Rotational, d.Model, d.Mounts), "/dev/sdc 70000000000 true An old disk []\n")
}

func TestAHardwareIDIsTheTextThatPartitionsHaveStored(t *testing.T) {
	equal(t, parse(t, crowded).devices[4].HardwareID(), selector(t, `.[4] | [.wwn, .serial, .size] | tojson`))
}

func TestHoldersAreStoppedFromTheTopDownAndNeverTheArrayItself(t *testing.T) {
	const volume = `{"name": "dm-1", "type": "lvm"}`
	d := parse(t, `{"blockdevices": [{"name": "sda", "type": "disk", "children": [{"name": "md127", "type": "md"},
		{"name": "sda1", "type": "part", "children": [`+volume+`]},
		{"name": "md0", "type": "raid1", "children": [{"name": "dm-0", "type": "crypt", "children": [`+volume+`]}]}]}]}`).devices[0]
	equal(t, strings.Join(paths(d.holders()), " "), "/dev/dm-1 /dev/dm-0 /dev/md0")
	equal(t, len(parse(t, crowded).devices[0].Children[0].holders()), 0)
}

func TestADiskIsLeftOutByEveryPathAndAnArrayWithItsMembers(t *testing.T) {
	testenv.Tool(t, "jq")
	l := parse(t, crowded)
	array, found, err := l.Named("/dev/md126")
	check(t, err)
	equal(t, found, true)
	rest := l.Without("taken", l.devices[4], array)
	choice, err := rest.Choose("", GiB, "a_disk")
	check(t, err)
	equal(t, choice.Disk.Path, "/dev/sdc")
	equal(t, strings.Join(choice.Rejected[:4], ", "), "/dev/sda: taken, /dev/sdb: taken, /dev/sde: taken, /dev/sdf: taken")

	_, err = rest.Choose("", 100*GiB, "a_disk")
	if text := refusal(t, err); !regexp.MustCompile(`^no fixed.*; /dev/sdc .*smaller.*; /dev/sdf: taken\. Set a_disk to`).MatchString(text) {
		t.Errorf("refused with %q", text)
	}
}

func TestAVolumeTakesTheConsentThatItsNameSays(t *testing.T) {
	n := self.Node{Config: nodeapi.Config{ClusterID: "c1", Name: "n1", Volumes: []nodeapi.Mount{{Name: "data"}}}}
	all := spec.Consent{AllowWipe: true, AbandonCluster: "c1"}
	for _, c := range []struct {
		name, uuid string
		consent    spec.Consent
		want       string
	}{
		{VolumeOf + "c2", "", all, `abandon_cluster = "c2"`},
		{VolumeOf + "c2", "", spec.Consent{AbandonCluster: "c2"}, ""},
		{Volume, "", spec.Consent{AbandonCluster: "c2"}, "allow_wipe = true"},
		{Volume, "", spec.Consent{AllowWipe: true}, ""},
		{VolumeUnfinished, "", spec.Consent{AllowWipe: true}, ""},
		{VolumeOf + "c1", strings.ToUpper(n.UUID("volume data")), all, "this node's volume data"},
	} {
		testenv.Tool(t, "debugfs")
		var held contents
		check(t, held.add(Partition{Entry{Node: "p1", Name: c.name, UUID: c.uuid}, Device{Path: filepath.Join(t.TempDir(), "none")}}))
		if got := refusal(t, held.judge(n, c.consent, "the disk", "a_disk")); (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("%q with %+v gave %q, want %q", c.name, c.consent, got, c.want)
		}
	}
}

func TestANewerRecordCountsAsJoined(t *testing.T) {
	for record, want := range map[string]string{
		`{"format": 1, "cluster_id": "c1", "name": "n1"}`:               "false true",
		`{"format": 2, "joined": {}, "cluster_id": "c1", "name": "n1"}`: "true true",
	} {
		o, found := ownerIn([]byte(record))
		equal(t, fmt.Sprint(o.Joined, found), want)
	}
	_, found := ownerIn([]byte(`{"cluster_id": "c1"}`))
	equal(t, found, false)
}

// flash reads as all ones, but for one byte.
type flash struct{ odd int64 }

func (f flash) ReadAt(p []byte, at int64) (int, error) {
	for i := range p {
		p[i] = 0xff
	}
	if i := f.odd - at; i >= 0 && i < int64(len(p)) {
		p[i] = 0
	}
	return len(p), nil
}

func TestSamplesFindDataAtTheEndsAndBetween(t *testing.T) {
	const size = 1000*GiB + 512
	for odd, want := range map[int64]bool{-1: false, 0: true, MiB + 1080: true, 256 * MiB: true, 500 * GiB: true, size - 1: true} {
		at, found, err := findData(flash{odd}, size)
		if err != nil || found != want || found && at != odd/512*512 {
			t.Errorf("a byte at %d gave %d, %t, %v", odd, at, found, err)
		}
	}
}

func TestASampleThatCannotBeReadRefuses(t *testing.T) {
	d := Device{Path: filepath.Join(t.TempDir(), "disk"), Size: GiB}
	check(t, os.WriteFile(d.Path, make([]byte, MiB), 0o600))
	if text := refusal(t, new(contents).addUnmarked(d)); !strings.Contains(text, "cannot be read at byte 1048576") || !strings.Contains(text, io.EOF.Error()) {
		t.Errorf("refused with %q", text)
	}
}
