package agent_test

import (
	"fmt"
	"os"
	"strconv"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

const (
	partitionNames = `sfdisk --json "$1" | jq -r '[.partitiontable.partitions[]?.name] | join(" ")'`
	mbrTypes       = `sfdisk --json --label-nested dos "$1" | jq -r '[.partitiontable.partitions[].type] | join(" ")'`
)

// newInstaller returns a machine that has booted to be installed.
func newInstaller(t *testing.T, sizes ...int64) *machine {
	t.Helper()
	m := newMachine(t, sizes...)
	m.declared.Install = true
	m.powerOn()
	return m
}

func (m *machine) install(imageSize string, consent spec.Consent) error {
	m.t.Helper()
	_, err := m.installWithWarnings(imageSize, consent)
	return err
}

func (m *machine) installWithWarnings(imageSize string, consent spec.Consent) ([]string, error) {
	m.t.Helper()
	script, err := os.ReadFile("testdata/image.sh")
	check(m.t, err)
	system := nodeapi.System{URL: "http://image", SHA256: m.sh(string(script), imageSize), Ignition: `{"a": 1}`, KernelArgs: []string{"a=$b", "c"}}
	return m.Do(m.t.Context(), nodeapi.Install{System: system, Disk: m.declared.InstallDisk, Consent: consent})
}

func TestAnInstallKeepsThePartitionAndGoingLiveRemovesIt(t *testing.T) {
	m := newInstaller(t, 10*gib, 24*gib)
	d := m.disks[1].path
	small := m.fingerprint(m.disks[0])
	m.declared.PersistBytes = 5 * gib
	if claimed := m.claim(noConsent); claimed.Disk != d || claimed.SizeBytes != 5*gib {
		t.Errorf("claimed %+v", claimed)
	}
	m.sh(`echo kept >/persist/marker; ! mountpoint -q /var/lib/etcd; echo start=22GiB, name=own | sfdisk -q --append --no-reread --no-tell-kernel "$1"`, d)

	check(t, m.install("8M", noConsent))
	m.expect("EFI-SYSTEM USR-A OEM ROOT persist own", partitionNames, d)
	// GRUB boots the partition that these bits call good.
	m.expect("GUID:48,56", `sfdisk --part-attrs "$1" 3`, d)
	m.expect("c ee", mbrTypes, d)
	m.expect(`{"a": 1}`+"\n"+`set linux_append="$linux_append a=\$b c"`, `for name in config.ign grub.cfg; do debugfs -R "cat $name" "$1"p6; done`, d)
	check(t, m.install("8M", noConsent))

	m.declared.Install = false
	inState(t, m.reboot(), nodeapi.Open)
	m.claim(noConsent)
	m.expect("persist own", partitionNames, d)
	m.expect("ee", mbrTypes, d)
	m.expect("kept", `cmp -n 440 "$1" /dev/zero; cat /persist/marker`, d)
	inState(t, m.reboot(), nodeapi.Open)
	if m.fingerprint(m.disks[0]) != small {
		t.Error("the disk that has no room for an OS was written to")
	}
}

func TestAnInstallCutShortAfterAnyWriteLosesNothing(t *testing.T) {
	m := newInstaller(t, 40*gib)
	m.claim(noConsent)
	m.sh(`echo kept >/persist/marker; sync -f /persist`)
	for writes := 1; ; writes++ {
		m.sh(`echo "$1" >/test/writes-left`, strconv.Itoa(writes))
		killed := m.wasKilled(m.install("8M", noConsent), writes)
		m.reboot()
		m.expect("key 1", `cat /etc/ssh/ssh_host_ed25519_key`)
		if m.claim(noConsent).Fresh {
			t.Fatalf("after %d writes, the partition was made anew", writes)
		}
		m.expect("kept", `cat /persist/marker`)
		if !killed {
			m.expect("EFI-SYSTEM USR-A OEM ROOT persist", partitionNames, m.disks[0].path)
			return
		}
	}
}

func TestAPartitionThatLostItsEntryIsStillItsClusters(t *testing.T) {
	m := newInstaller(t, 40*gib)
	m.claim(noConsent)
	m.join()
	m.sh(`printf '#!/bin/sh\nwipefs -aq "$2"; kill -KILL 0\n' >/stand-ins/flatcar-install`)
	if m.install("8M", noConsent) == nil {
		t.Fatal("the install was not cut short")
	}
	m.expect("", `wipefs "$1"`, m.disks[0].path)
	m.cluster = "c2"
	m.powerOn()
	m.refuses(allowWipe, `abandon_cluster = "c1"`)
}

func TestAFailedInstallPutsTheEntryBack(t *testing.T) {
	m := newInstaller(t, 40*gib)
	m.claim(noConsent)
	before := m.sh(`sfdisk --dump "$1"`, m.disks[0].path)
	contains(t, fmt.Sprint(m.install("17G", noConsent)), "larger than the 16 GiB", "nothing was written")
	m.expect(before, `sfdisk --dump "$1"`, m.disks[0].path)

	m.sh(`printf '#!/bin/sh\nwipefs -aq "$2"; exit 1\n' >/stand-ins/flatcar-install`)
	contains(t, fmt.Sprint(m.install("8M", noConsent)), "flatcar-install failed")
	inState(t, m.reboot(), nodeapi.Open)
}

func TestAnotherDiskNeedsConsentOnceAndIsClearedWhenTheOSMoves(t *testing.T) {
	m := newInstaller(t, 5*gib, 20*gib, 30*gib)
	first, second := m.disks[1], m.disks[2]
	m.declared.InstallDisk = first.path
	m.sh(`mkfs.ext4 -q -L photos "$1" 8M`, first.path)
	m.claim(noConsent)

	before := m.fingerprint(first, second)
	isRefusal(t, m.checkInstall(first.path, noConsent), "photos", "allow_wipe", "install_disk")
	isRefusal(t, m.install("8M", noConsent), "photos")
	isRefusal(t, m.checkInstall("", allowWipe), "too small to have left room")
	isRefusal(t, m.checkInstall("/dev/sdz", allowWipe), "not a disk of this machine", "install_disk")
	if m.fingerprint(first, second) != before {
		t.Error("a refused install wrote to a disk")
	}

	check(t, m.install("8M", allowWipe))
	m.reboot()
	check(t, m.install("8M", noConsent))
	m.declared.InstallDisk = second.path
	check(t, m.install("8M", noConsent))
	m.expect("", partitionNames, first.path)
	m.expect("EFI-SYSTEM USR-A OEM ROOT", partitionNames, second.path)
	check(t, m.erase(m.cluster))
	m.expect("", partitionNames, second.path)
}

func TestSomeonesPartitionInTheOSsRoomNeedsConsent(t *testing.T) {
	m := newInstaller(t, 40*gib)
	m.claim(noConsent)
	m.sh(`echo start=1GiB, size=1GiB | sfdisk -q --append --no-reread --no-tell-kernel "$1"`, m.disks[0].path)
	isRefusal(t, m.install("8M", noConsent), "where the OS would go", "allow_wipe")
	check(t, m.install("8M", allowWipe))
}

func TestASystemOnAnotherDiskStopsAnInstall(t *testing.T) {
	m := newInstaller(t, 24*gib, 40*gib)
	other := m.disks[1].path
	m.claim(noConsent)

	m.sh(`printf 'label: gpt\nstart=1MiB, size=8MiB\n' | sfdisk -q --no-reread --no-tell-kernel "$1"
		mkfs.ext4 -qF -L photos -E offset=1048576 "$1" 8M`, other)
	check(t, m.checkInstall("", noConsent))
	m.sh(`mkfs.ext4 -qF -L ROOT -E offset=1048576 "$1" 8M`, other)
	isRefusal(t, m.checkInstall("", allowWipe), other+"p1, labelled ROOT", "install_disk")

	m.sh(`sfdisk -q --no-reread --no-tell-kernel --part-label "$1" 1 USR-A`, other)
	before := m.fingerprint(m.disks[1])
	isRefusal(t, m.install("8M", allowWipe), "labelled USR-A")
	m.expect("persist", partitionNames, m.disks[0].path)
	if m.fingerprint(m.disks[1]) != before {
		t.Error("a refused install wrote to the other disk")
	}

	m.declared.InstallDisk = other
	check(t, m.install("8M", allowWipe))
}

func TestLargeSectorsAreRefusedBeforeAnythingIsWiped(t *testing.T) {
	m := newMachine(t)
	m.addDisk(40*gib, 4096)
	m.declared.Install = true
	m.powerOn()
	m.refuses(allowWipe, "4096-byte sectors", "install_disk")
}

func TestPersistedPathsOutlastBootsAndBeingDropped(t *testing.T) {
	m := newMachine(t, 5*gib)
	m.declared.PersistPaths = []string{"/extensions", "/var/lib/app"}
	m.powerOn()
	m.sh(`install -d -m 750 -o 7 /var/lib/app`)
	m.claim(noConsent)
	m.sh(`echo kept | tee /var/lib/app/state /extensions/state`)
	m.reboot()
	m.expect("kept\nkept\n750 7", `cat /var/lib/app/state /extensions/state; test ! -e /persist/extensions/state; stat -c '%a %u' /var/lib/app`)
	m.declared.PersistPaths = nil
	m.reboot()
	m.expect("kept", `test ! -e /extensions; cmp /var/lib/app/state /persist/paths/extensions/state; cat /var/lib/app/state`)
}
