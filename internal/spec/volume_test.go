package spec

import (
	"fmt"
	"strings"
	"testing"
)

func TestThePartsOfAVolume(t *testing.T) {
	checkForms(t, ParseVolumeName, forms{
		good: map[string][]string{"fast-1": {" Fast-1\n"}},
		bad:  map[string]string{"": "cannot be", "..": "cannot be", "a/b": "cannot be", "a b": "cannot be", "-a": "cannot be", strings.Repeat("a", 33): "up to 32"},
	})
	checkForms(t, ParseVolumePath, forms{
		good: map[string][]string{"/var/lib/etcd": {"/var/lib/etcd/"}, "/var/lib/containerd": nil, "/var/lib/longhorn": nil, "/srv": nil, "/opt/data": nil},
		bad: map[string]string{
			"data": "absolute", "/srv/../var/lib/etcd": "absolute", "/var/lib/": "all of /var/lib", "/var": "would hide", "/opt": "would hide", "/opt/cni": "their programs",
			"/var/lib/kubelet": "only the whole of", "/var/lib/etcd/member": "only the whole of", "/persist/a": "belongs to liveboot", "/tmp": "each boot",
		},
	})
	checkForms(t, ParseFilesystem, forms{good: map[string][]string{"xfs": {"XFS"}, "ext4": nil}, bad: map[string]string{"btrfs": "ext4, xfs"}})
	checkForms(t, ParseVolumeDisk, forms{good: map[string][]string{"/dev/sdb": {"/dev//sdb\n"}}, bad: map[string]string{"sdb": "under /dev"}})
	checkForms(t, ParseModelPattern, forms{
		good: map[string][]string{"Samsung SSD 9[78]?*": {" Samsung SSD 9[78]?* "}},
		bad:  map[string]string{"": "not a disk's model", "a\nb": "not a disk's model", "Samsung [9": "malformed", `a*\`: "malformed"},
	})
	checkForms(t, ParseTransport, forms{
		good: map[string][]string{"nvme": {"NVMe"}},
		bad:  map[string]string{"nmve": "one of nvme, sata, sas", "SSD": "rotational = false", "hdd": "rotational = true", "PCIe": "mean nvme"},
	})
}

func TestDiskSizesAreExact(t *testing.T) {
	for want, spellings := range map[int64][]string{
		960e9: {"960GB", "960 g", "0.96TB"}, 3 << 39: {"1.5TiB", "1536Gi"}, 960_197_124_096: {"960197124096B", "960197124096 bytes"}, 2e12: {"2TB"},
	} {
		for _, s := range append(spellings, FormatDiskSize(want)) {
			if got, err := ParseDiskSize(s); err != nil || got != want {
				t.Errorf("%q gave %d, %v; want %d", s, got, err, want)
			}
		}
	}
	checkForms(t, ParseDiskSize, forms{bad: map[string]string{"960": "a number and a unit", "-1GB": "not a size", "0GB": "from 1MB", "999999999TiB": "to 1024TiB"}})
}

func TestASelectorMustNarrowAndBeAbleToMatch(t *testing.T) {
	wantError(t, "empty", Volume{Name: "a", Path: "/srv", Filesystem: "xfs"}.CheckSelector(), "nothing says which disk")
	wantError(t, "crossed", Volume{MinBytes: 2e9, MaxBytes: 1e9}.CheckSelector(), "no disk can match")
	for _, v := range []Volume{{Rotational: new(false)}, {MinBytes: 1e9}, {MinBytes: 1e9, MaxBytes: 1e9}} {
		if err := v.CheckSelector(); err != nil {
			t.Error(err)
		}
	}
}

func TestVolumesThatCollide(t *testing.T) {
	a := Volume{Name: "a", Path: "/srv/a", Disk: "/dev/sdb"}
	for want, b := range map[string]Volume{
		"spellings of a": {Name: "a"}, "both name /dev/sdb": {Name: "b", Disk: "/dev/sdb"}, "both have the path": {Name: "b", Path: "/srv/a"},
		"/srv/a and /srv, and one": {Name: "b", Path: "/srv"}, "/srv/a and /srv/a/b, and one": {Name: "b", Path: "/srv/a/b"},
	} {
		wantError(t, fmt.Sprint(b), CheckVolumes([]Volume{a, b}), want)
	}
	if err := CheckVolumes([]Volume{a, {Name: "b", Path: "/srv/ab"}, {Name: "c"}, {Name: "d"}}); err != nil {
		t.Error(err)
	}

	for want, m := range map[string]Machine{
		"is the persist_disk": {PersistDisk: "/dev/sdb"}, "is the install_disk": {InstallDisk: "/dev/sdb"},
		"has /srv/a; remove that entry": {PersistPaths: []string{"/srv/a"}}, "has /srv/a/b; remove that entry": {PersistPaths: []string{"/srv/a/b"}},
		"lies in /srv of persist_paths": {PersistPaths: []string{"/srv"}},
	} {
		m.Volumes = []Volume{a}
		wantError(t, want, Node{Machine: m}.CheckVolumesFit(), want)
	}
	seeded := Machine{Volumes: []Volume{{Name: "a", Path: "/data"}}, IgnitionSnippets: []string{`{"ignition":{"version":"3.4.0"},"storage":{"files":[{"path":"/data/seed"}]}}`}}
	wantError(t, "a snippet's file", Node{Machine: seeded}.CheckVolumesFit(), "would hide /data/seed")
	m := Machine{PersistPaths: []string{"/var/lib/etcd-backups"}, Volumes: []Volume{{Name: "etcd", Path: EtcdDirectory}}}
	wantError(t, "a worker", Node{Member{Role: Worker}, m}.CheckVolumesFit(), "runs no etcd")
	if err := (Node{Member{Role: Controller}, m}).CheckVolumesFit(); err != nil {
		t.Error(err)
	}
}

func TestEachEditOfAVolumeHasItsEffect(t *testing.T) {
	with := func(edit func(*Volume)) Node {
		n := testNode()
		n.Volumes = []Volume{{Name: "a", Path: "/srv", Filesystem: "ext4", Rotational: new(true)}}
		edit(&n.Volumes[0])
		return n
	}
	c, from := testCluster(), with(func(*Volume) {})
	for name, e := range map[string]struct {
		want Effect
		edit func(*Volume)
	}{
		"nothing":    {None, func(*Volume) {}},
		"name":       {Reboot, func(v *Volume) { v.Name, v.Filesystem = "b", "xfs" }},
		"path":       {Reboot, func(v *Volume) { v.Path = "/data" }},
		"to etcd's":  {Refused, func(v *Volume) { v.Path = EtcdDirectory }},
		"filesystem": {Refused, func(v *Volume) { v.Filesystem = "xfs" }},
		"disk":       {InPlace, func(v *Volume) { v.Disk = "/dev/sdb" }},
		"rotational": {InPlace, func(v *Volume) { v.Rotational = new(false) }},
	} {
		to := with(e.edit)
		if got := Diff(c, from, c, to).Effect; got != e.want || Diff(c, to, c, from).Effect != e.want {
			t.Errorf("%s takes %s, want %s both ways", name, got, e.want)
		}
		if isNew := BootDigest(c, from) != BootDigest(c, to); e.want != Refused && isNew != (e.want == Reboot) {
			t.Errorf("%s: new boot digest is %t", name, isNew)
		}
	}
}
