//go:build linux

package acceptance

import (
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab"
	"github.com/liveboot/terraform-provider-liveboot/internal/lab/image"
)

func TestAccVolumesKeepData(t *testing.T) {
	rack := lab.Machines("c1", "w1")
	// The selector is to pass over a blank disk that is too small, and a large enough one that has data.
	rack[1].Disks = append(rack[1].Disks,
		lab.Disk{Serial: "ceph", Size: 70 * lab.GiB, Transport: "nvme"},
		lab.Disk{Serial: "photos", Size: 80 * lab.GiB, Transport: "nvme"},
		lab.Disk{Serial: "data", Size: 90 * lab.GiB, Transport: "nvme"},
	)
	s := newScenario(t, "terraform", rack)
	s.use("newer_override.tf")
	s.serve()
	w1 := s.Nodes["w1"]
	w1.OSVersion = image.FormerOSVersion
	w1.Volumes = map[string]volume{"replicas": {Path: "/var/lib/longhorn", Filesystem: "xfs", Transport: "nvme", MinSize: "75GiB"}}
	s.onDisk("w1", 2, makeForeignFilesystem)
	othersUnchanged := s.unchanged("w1", 1, 2)

	var podReads func()
	// outlasts checks that a reimage leaves workloads' data and the journal, and nothing of the OS's.
	outlasts := func(reimage func()) {
		s.Helper()
		const ofTheOS = " /etc/left-behind /var/lib/systemd/left-behind /var/lib/cni/left-behind"
		s.on("w1", "mkdir -p /var/lib/cni; touch"+ofTheOS+"; journalctl --sync")
		before := s.mark("w1")
		reimage()
		s.isReimaged("w1", before)
		podReads()
		s.liesOn("w1", "/var/lib/longhorn", 3)
		s.equal("what is left of the OS", s.on("w1", "ls"+ofTheOS+" 2>/dev/null || true"), "")
		s.mentions(s.on("w1", "journalctl --list-boots"), strings.ReplaceAll(before.bootID, "-", ""))
		s.planIsEmpty()
	}
	apply := func() { s.apply() }

	s.stage("a pod writes to default folders, to others and to a data disk", func() {
		s.bringUp()
		s.liesOn("w1", "/var/lib/longhorn", 3)
		s.equal("the volume's filesystem", s.on("w1", "stat --file-system --format %T /var/lib/longhorn"), "xfs")
		podReads = s.podWrites("w1", "/var/lib/app", "/opt/local-path-provisioner", "/data/app", "/opt/app", "/var/lib/longhorn")
	})

	s.stage("a PersistentVolume that would be lost is warned of, and stops a reboot", func() {
		s.create(s.read("testdata/local-volume.yaml"))
		s.shows("Bound", "get", "pv", "ledger", "-o", "jsonpath={.status.phase}")
		untouched := s.untouched("c1", "w1")
		s.mentions(strings.Join(diagnostics(s.succeed("plan"), "Warning"), ""), "ledger", "/data/app", "persist_paths")
		args := w1.KernelArgs
		w1.KernelArgs = append(w1.KernelArgs, "edited=1")
		s.mentions(s.applyErrors(), "worker w1", "ledger", "/data/app", "persist_paths")
		w1.KernelArgs = args
		untouched()
		if node := s.node("w1"); !isServing(node) {
			s.Errorf("w1 was taken out of service: %+v", node.Spec)
		}
	})

	s.stage("folders join persist_paths with what they hold", func() {
		w1.PersistPaths = []string{"/data/app", "/opt/app"}
		outlasts(apply)
		if plan := s.succeed("plan"); strings.Contains(plan, "ledger") {
			s.Errorf("the warning is still there:\n%s", plan)
		}
	})
	s.stage("a reset", func() { outlasts(func() { s.ipmitool("w1", "power", "reset") }) })
	s.stage("a taint", func() {
		s.taint("w1")
		outlasts(apply)
	})
	s.stage("an OS upgrade", func() {
		w1.OSVersion = ""
		outlasts(apply)
		s.mentions(s.on("w1", "cat /usr/lib/os-release"), image.OSVersion)
	})
	s.stage("from live to installed", func() {
		w1.EnableInstall = nil
		outlasts(apply)
		s.runs("w1", "installed")
	})
	s.stage("and back", func() {
		w1.EnableInstall = new(false)
		outlasts(apply)
		s.runs("w1", "live")
	})
	s.stage("the disks that no volume names are untouched", othersUnchanged)
}

func TestAccVolumesDisks(t *testing.T) {
	rack := lab.Machines("c1", "w1")
	rack[0].Disks = append(rack[0].Disks, lab.Disk{Serial: "etcd", Size: 70 * lab.GiB})
	// The spare matches the selector too, and must not stand in for a disk that is missing.
	rack[1].Disks = append(rack[1].Disks, lab.Disk{Serial: "data", Size: 70 * lab.GiB, Loose: true}, lab.Disk{Serial: "spare", Size: 80 * lab.GiB})
	s := newScenario(t, "terraform", rack)
	s.use("newer_override.tf")
	s.serve()
	const path = "/data/archive"
	s.Nodes["w1"].Volumes = map[string]volume{"shoebox": {Path: path, Filesystem: "ext4", MinSize: "65GiB"}}
	spareUnchanged := s.unchanged("w1", 2)
	var podReads func()
	var whole identity

	s.stage("a pod writes to a data disk", func() {
		s.bringUp()
		s.plantSecret()
		s.liesOn("w1", path, 1)
		podReads = s.podWrites("w1", path)
		whole = s.mark("w1")
	})

	s.stage("without the disk the kubelet stays down, and an apply says why", func() {
		s.do(lab.CutLooseDisks, "w1")
		s.eventually("w1 to open its partition", func() error {
			state, err := s.tryOn("w1", "/etc/liveboot/persist status | jq -r .state")
			if err == nil && state != "open" {
				err = errors.New("it is " + state)
			}
			return err
		})
		if s.on("w1", `/etc/liveboot/persist status | jq -r '.volumes[]? | select(.name == "shoebox").problem // ""'`) == "" {
			s.Errorf("the status has no problem with the volume:\n%s", s.storageOf("w1"))
		}
		s.mentions(s.on("w1", "touch "+path+"/stray 2>&1 || true"), "Read-only file system")
		s.mentions(s.applyErrors(), "worker w1", "shoebox")
		s.equal("kubelets", s.on("w1", "systemctl start kubelet || true; pgrep -c kubelet || true"), "0")
		spareUnchanged()
	})

	s.stage("all comes back with the disk", func() {
		s.do(lab.RestoreDisks, "w1")
		s.ipmitool("w1", "power", "reset")
		s.rejoins("w1", whole)
		podReads()
		s.planIsEmpty()
	})

	s.stage("a running controller's etcd moves to a disk of its own, and outlasts a reset there", func() {
		members := s.memberIDs("c1")
		isWhole := func(before identity) {
			s.Helper()
			s.isReimaged("c1", before)
			s.liesOn("c1", "/var/lib/etcd", 1)
			s.secretSurvives()
			s.equal("etcd's member", s.memberIDs("c1")["c1"], members["c1"])
			s.equal("etcd's files on the partition", s.on("c1", "find /persist/var/lib/etcd -type f 2>/dev/null || true"), "")
		}
		before := s.mark("c1")
		s.Nodes["c1"].Volumes = map[string]volume{"etcd": {Path: "/var/lib/etcd", Disk: rack[0].Disks[1].ByID()}}
		s.apply()
		isWhole(before)

		before = s.mark("c1")
		s.ipmitool("c1", "power", "reset")
		isWhole(before)
		s.planIsEmpty()
	})

	s.stage("destroy leaves workloads' data and says so, and none of etcd's", func() {
		const key = "/registry/secrets/default/keepsake"
		if s.blocksWith("c1", 1, key) == 0 {
			s.Fatalf("etcd's disk does not have %s to begin with", key)
		}
		s.mentions(strings.Join(diagnostics(s.succeed("destroy", "-auto-approve"), "Warning"), ""), "w1", "shoebox")
		s.isRetired("c1", 0)
		s.isRetired("w1", 0)
		const readWord = `debugfs -c -R 'cat /data/word' "$1?offset=$(sfdisk --json "$1" | jq '.partitiontable.partitions[0].start * 512')"`
		s.equal("the data on w1's disk", s.onDisk("w1", 1, readWord), "written to "+path)
		if left := s.blocksWith("c1", 1, "/registry/"); left > 0 {
			s.Errorf("%d blocks of etcd's disk still have its keys", left)
		}
		spareUnchanged()
	})
}

// liesOn checks which of a machine's disks holds a path.
func (s *scenario) liesOn(name, path string, disk int) {
	s.Helper()
	device := s.on(name, "readlink -f /dev/disk/by-id/*_"+s.machine(name).Disks[disk].Serial+" | head -n 1")
	source := s.on(name, "findmnt --noheadings --nofsroot --output SOURCE --target "+path+" | tail -n 1")
	if !regexp.MustCompile("^" + regexp.QuoteMeta(device) + "p?1$").MatchString(source) {
		s.Errorf("%s lies on %s, and not on %s:\n%s", path, source, device, s.storageOf(name))
	}
}
