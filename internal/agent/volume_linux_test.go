package agent_test

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

const wal = "/var/lib/etcd/member/wal/0.wal"

func volumeAt(name, path string, minBytes int64) spec.Volume {
	return spec.Volume{Name: name, Path: path, Filesystem: "ext4", MinBytes: minBytes}
}

// bootWith reboots into an edit of the volumes.
func (m *machine) bootWith(volumes ...spec.Volume) nodeapi.Status {
	m.t.Helper()
	m.declared.Volumes = volumes
	return m.reboot()
}

func (m *machine) claimVolumes(consent spec.Consent, anew bool) ([]string, error) {
	return m.Do(m.t.Context(), nodeapi.ClaimVolumes{Volumes: m.declared.Volumes, Consent: consent, Anew: anew})
}

func (m *machine) mustClaimVolumes() string {
	m.t.Helper()
	warnings, err := m.claimVolumes(noConsent, false)
	check(m.t, err)
	m.expect("", `ls /run/liveboot/volume-missing 2>/dev/null || true`)
	return fmt.Sprint(warnings)
}

func (m *machine) isOn(path string, d disk) {
	m.t.Helper()
	m.expect(d.path+"p1", `df --output=source "$1" | tail -n 1`, path)
}

func (m *machine) waitsFor(status nodeapi.Status, path, problem string) {
	m.t.Helper()
	inState(m.t, status, nodeapi.Open)
	contains(m.t, fmt.Sprint(status.Volumes), path, problem)
	m.expect("", `[[ -e /run/liveboot/volume-missing ]]; ls -A "$1/"; ! touch "$1/a" 2>/dev/null`, path)
}

func dataMachine(t *testing.T, sizes ...int64) *machine {
	t.Helper()
	m := newMachine(t, append([]int64{5 * gib}, sizes...)...)
	m.powerOn()
	m.claim(noConsent)
	return m
}

func TestVolumesTakeTheirDisksAndTheDataAtTheirPaths(t *testing.T) {
	m := dataMachine(t, 9*gib, 6*gib, 7*gib, 10*gib)
	files := []string{"/var/lib/longhorn/a", "/opt/local-path-provisioner/ssd/a", wal}
	m.sh(write, files...)
	// Served in the order of their names, the first would take the only disk that the last can have.
	volumes := []spec.Volume{volumeAt("a", "/var/lib/longhorn", 6*gib), volumeAt("b", "/opt/local-path-provisioner/ssd", 0), volumeAt("c", spec.EtcdDirectory, 0)}
	volumes[0].Filesystem, volumes[1].Disk, volumes[2].MaxBytes = "xfs", m.disks[3].path, 6*gib
	before, spare := m.fingerprint(m.disks[1:]...), m.fingerprint(m.disks[4])
	check(t, m.do(nodeapi.CheckStorage{Machine: spec.Machine{Volumes: volumes}}))
	m.waitsFor(m.bootWith(volumes...), "/var/lib/longhorn", "an apply")
	if m.fingerprint(m.disks[1:]...) != before {
		t.Fatal("a check or a boot wrote to a disk")
	}

	// While a disk is open, the kernel caches it apart from its partitions.
	for _, d := range m.disks {
		held, err := os.Open(d.path)
		check(t, err)
		defer held.Close()
	}
	m.mustClaimVolumes()
	slices.Reverse(m.disks)
	status := m.reboot()
	slices.Reverse(m.disks)
	for i, d := range []int{1, 3, 2} {
		if m.isOn(files[i], m.disks[d]); status.Volumes[i].Problem != "" || status.Volumes[i].Space.FreeBytes < 4*gib {
			t.Errorf("got %+v", status.Volumes[i])
		}
	}
	m.expect("", same, files...)
	m.expect("xfs 700 member", `echo $(stat -f -c %T /var/lib/longhorn) $(stat -c %a /var/lib/etcd) $(ls -A /var/lib/etcd); find /persist/paths /persist/var -type f`)
	if warnings := m.mustClaimVolumes(); warnings != "[]" || m.fingerprint(m.disks[4]) != spare {
		t.Errorf("the spare disk was written to, or a second claim warned: %s", warnings)
	}
}

func TestAVolumeErasesDataOnlyWithConsentAndNeverPicksAmongSeveral(t *testing.T) {
	m := dataMachine(t, 6*gib, 7*gib, 8*gib)
	m.sh(`mkfs.ext4 -q -L ceph "$1"; mkfs.ext4 -q -L photos "$2"`, m.disks[1].path, m.disks[2].path)
	refuses := func(consent spec.Consent, volumes []spec.Volume, words ...string) {
		t.Helper()
		before := m.fingerprint(m.disks[1:]...)
		isRefusal(t, m.do(nodeapi.CheckStorage{Machine: spec.Machine{Volumes: volumes}, Consent: consent}), words...)
		m.bootWith(volumes...)
		_, err := m.claimVolumes(consent, true)
		if isRefusal(t, err, words...); m.fingerprint(m.disks[1:]...) != before {
			t.Error("a refused claim wrote to a disk")
		}
	}
	named, small := volumeAt("data", "/data", 0), volumeAt("data", "/data", 0)
	named.Disk, small.MaxBytes = m.disks[0].path, 7*gib
	refuses(allowWipe, []spec.Volume{named}, "holds the persistent partition")
	refuses(allowWipe, []spec.Volume{small}, "several disks match")
	refuses(allowWipe, []spec.Volume{volumeAt("data", "/data", 9*gib)}, "volume data", "no disk matches", "smaller than min_size")
	small.MinBytes = 7 * gib
	refuses(noConsent, []spec.Volume{volumeAt("blank", "/blank", gib), small}, "photos", "allow_wipe")

	ceph := m.fingerprint(m.disks[1])
	_, err := m.claimVolumes(allowWipe, false)
	check(t, err)
	m.isOn("/blank", m.disks[3])
	if m.isOn("/data", m.disks[2]); m.fingerprint(m.disks[1]) != ceph {
		t.Error("a disk that no volume chose was written to")
	}
}

func TestAMissingVolumeKeepsTheKubeletDownAndIsMadeAnewOnlyByAReplacement(t *testing.T) {
	m := dataMachine(t, 6*gib, 7*gib)
	m.bootWith(volumeAt("data", "/var/lib/longhorn", gib))
	m.mustClaimVolumes()
	m.sh(write, "/var/lib/longhorn/a")
	hide := func() {
		m.powerOn()
		m.sh(`echo "del(.blockdevices[] | select(.path == \"$1\"))" >/test/listing.jq`, m.disks[1].path)
		m.waitsFor(m.open(), "/var/lib/longhorn", "missing")
	}
	hide()
	contains(t, m.sh(`cat /test/calls`), "start liveboot-volumes.timer")
	_, err := m.claimVolumes(allowWipe, false)
	isRefusal(t, err, "volume data", "missing", "taint")
	m.sh(`rm /test/listing.jq`)
	m.open()
	m.expect("", same+`; [[ ! -e /run/liveboot/volume-missing ]]`, "/var/lib/longhorn/a")

	hide()
	warnings, err := m.claimVolumes(noConsent, true)
	check(t, err)
	contains(t, fmt.Sprint(warnings), "starts empty")
	m.isOn("/var/lib/longhorn", m.disks[2])
	m.waitsFor(m.reboot(), "/var/lib/longhorn", "more than one disk")
}

func TestADroppedVolumeKeepsWorkloadsDataAndGivesBackEtcds(t *testing.T) {
	m := dataMachine(t, 6*gib, 7*gib)
	volumes := []spec.Volume{volumeAt("data", "/data", 7*gib), volumeAt("etcd", spec.EtcdDirectory, gib)}
	m.bootWith(volumes...)
	m.mustClaimVolumes()
	m.sh(write, "/data/a", wal)

	contains(t, fmt.Sprint(m.bootWith().Volumes), "still has etcd's data")
	m.expect("", `[[ -e /run/liveboot/volume-missing ]]`)
	contains(t, m.mustClaimVolumes(), "volume data held for /data is still on")
	if status := m.reboot(); len(status.Volumes) > 0 {
		t.Errorf("got %+v", status.Volumes)
	}
	m.expect("", same, wal)
	m.isOn(wal, m.disks[0])

	m.bootWith(volumes...)
	m.mustClaimVolumes()
	m.expect("", same, "/data/a", wal)
	m.isOn(wal, m.disks[1])

	volumes[0].Filesystem = "xfs"
	isRefusal(t, m.do(nodeapi.CheckStorage{Machine: spec.Machine{Volumes: volumes}}), "has ext4", "new name")
}

func TestADestroyLeavesWorkloadsDataOnAVolumeAndNoneOfEtcds(t *testing.T) {
	m := dataMachine(t, 6*gib, 7*gib)
	m.bootWith(volumeAt("data", "/data", 7*gib), volumeAt("etcd", spec.EtcdDirectory, gib))
	m.mustClaimVolumes()
	m.sh(write+`; sync`, "/data/a", wal)
	if !strings.Contains(m.content(m.disks[1]), wal) {
		t.Fatal("etcd's data is not on its disk")
	}
	other := m.name
	m.name = "node2"
	m.bootWith(spec.Volume{Name: "theirs", Path: "/data", Filesystem: "ext4", Disk: m.disks[2].path})
	m.declared.PersistDisk = m.disks[2].path
	m.refuses(allowWipe, "abandon_cluster")

	m.name, m.declared.PersistDisk = other, ""
	m.bootWith(volumeAt("data", "/data", 7*gib), volumeAt("etcd", spec.EtcdDirectory, gib))
	warnings, err := m.Do(t.Context(), nodeapi.Erase{ClusterID: m.cluster})
	check(t, err)
	contains(t, fmt.Sprint(warnings), "volume data held for /data is still on")
	m.powerOn()
	if strings.Contains(m.content(m.disks[1]), wal) {
		t.Error("etcd's data is still on its disk")
	}
	m.claim(noConsent)
	m.mustClaimVolumes()
	m.expect("", same+`; ls -A /var/lib/etcd`, "/data/a")
}

func TestVolumesKilledAfterAnyWriteLoseNothingAndNeedNoConsentToFinish(t *testing.T) {
	m := dataMachine(t, 6*gib)
	m.sh(write, wal)
	// Each round adds the volume and drops it again, and is killed one write later than the last.
	for writes, killed := 1, true; killed; writes++ {
		killed = false
		for _, volumes := range [][]spec.Volume{{volumeAt("etcd", spec.EtcdDirectory, gib)}, nil} {
			m.bootWith(volumes...)
			m.sh(`echo "$1" >/test/writes-left`, strconv.Itoa(writes))
			_, err := m.claimVolumes(noConsent, false)
			killed = killed || err != nil
			m.reboot()
			m.mustClaimVolumes()
			m.expect("", same, wal)
		}
		if strings.Contains(m.content(m.disks[1]), wal) {
			t.Errorf("after a kill at write %d, etcd's data is left on the dropped volume", writes)
		}
		if writes == 1 && !killed {
			t.Fatal("nothing was killed")
		}
		m.powerOn()
		m.sh(`blkdiscard --force "$1" 2>/dev/null`, m.disks[1].path)
	}
}

func TestOverwritingADroppedVolumeOfEtcdsIsFinishedByTheNextClaim(t *testing.T) {
	m := dataMachine(t, 6*gib)
	m.bootWith(volumeAt("etcd", spec.EtcdDirectory, gib))
	m.mustClaimVolumes()
	m.sh(write, wal)
	m.bootWith()
	m.sh(`printf '#!/bin/sh\nkill -KILL 0\n' >/stand-ins/shred; chmod +x /stand-ins/shred`)
	if _, err := m.claimVolumes(noConsent, false); err == nil || !strings.Contains(m.content(m.disks[1]), wal) {
		t.Fatal("the claim was not killed")
	}
	m.reboot()
	m.mustClaimVolumes()
	if m.expect("", same, wal); strings.Contains(m.content(m.disks[1]), wal) {
		t.Error("etcd's data is left on the dropped volume")
	}
}
