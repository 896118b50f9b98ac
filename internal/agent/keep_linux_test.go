package agent_test

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// write is a script that makes each file, with its own path as its content. same checks them.
const (
	write = `for file; do mkdir -p "${file%/*}"; echo "$file" >"$file"; done`
	same  = `for file; do [[ $(<"$file") == "$file" ]] || echo "$file"; done`
)

func TestWorkloadsDataOutlastsABootAndTheOSsStateDoesNot(t *testing.T) {
	kept := []string{"/var/lib/longhorn/a", "/var/lib/lone", "/srv/a", "/var/openebs/a", "/opt/local-path-provisioner/a", "/opt/own/x/a", "/data/a", "/var/log/journal/a"}
	fresh := []string{"/var/lib/cni/lease", "/var/lib/systemd/stamp", "/var/lib/extensions/old.raw", "/opt/other/a", "/etc/a", "/var/other/a"}
	m := newMachine(t, 5*gib)
	m.declared.PersistPaths = []string{"/data", "/opt/own/x"}
	m.powerOn()
	m.claim(noConsent)
	m.sh(write, slices.Concat(kept, fresh)...)

	m.powerOn()
	m.sh(`mkdir -p /var/lib/{systemd,extensions.mutable}; echo new >/var/lib/systemd/seed
		ln -s /etc /var/lib/extensions.mutable/etc; ln -s /usr/lib /var/lib/selinux`)
	if status := m.open(); status.Detail != "" || len(status.Unmoved) > 0 {
		t.Errorf("the boot says %q, and left %q", status.Detail, status.Unmoved)
	}
	m.expect("", same, kept...)
	m.expect("", `for file; do [[ ! -e $file ]] || echo "$file"; done`, fresh...)
	m.expect("new\n/etc\n/usr/lib", `cat /var/lib/systemd/seed; readlink /var/lib/extensions.mutable/etc /var/lib/selinux`)
	m.expect("", `findmnt --list --noheadings --output TARGET | grep ^/opt || true`)
	m.expect("shared\nshared\nshared", `for dir in /opt/own/x/ /var/lib/longhorn /var/lib/kubelet; do findmnt --noheadings --output PROPAGATION --target $dir; done`)
}

func TestAFreshOSReplacesNothingThatIsKeptButItsSeeds(t *testing.T) {
	const seed, state = "/var/lib/app/app.conf", "/var/lib/app/state"
	m := newMachine(t, 5*gib)
	m.seeds, m.declared.PersistPaths = []string{"/etc/app/seed", seed}, []string{"/etc/app"}
	boot := func(version string) {
		m.powerOn()
		m.sh(`mkdir -p /var/lib/app /etc/app; for file in "${@:2}"; do echo "$1" >"$file"; done`, append([]string{version, state, "/etc/app/stock"}, m.seeds...)...)
	}
	boot("one")
	m.claim(noConsent)
	m.sh(`echo used | tee "$@" /etc/app/seed; rm /etc/app/stock`, seed, state)
	boot("two")
	m.open()
	m.expect("two\nused\ntwo\nseed", `cat "$@" /etc/app/seed; ls /etc/app`, seed, state)
	m.seeds = nil
	boot("three")
	m.open()
	m.expect("state", `ls /var/lib/app; ls /etc/app`)
}

func TestADiskThatASnippetMountsStaysInPlace(t *testing.T) {
	m := openMachine(t)
	m.powerOn()
	m.sh(`for dir in /srv /var/lib/own/disk /opt/local-path-provisioner/disk; do mkdir -p $dir; mount -t tmpfs theirs $dir; touch $dir/a; done; touch /var/lib/own/b /opt/local-path-provisioner/b`)
	inState(t, m.open(), nodeapi.Open)
	m.expect("theirs\ntheirs\ntheirs", `for file in /srv/a /var/lib/own/disk/a /opt/local-path-provisioner/disk/a; do df --output=source $file | tail -n 1; done`)
	m.expect("opt/local-path-provisioner/b\nvar/lib/own/b", `find /persist/paths -type f -printf '%P\n' | sort`)
}

// unkeptMachine runs as a node of the first release does, with workloads' data in RAM.
func unkeptMachine(t *testing.T, files ...string) *machine {
	t.Helper()
	m := openMachine(t)
	m.sh(`umount --lazy /var/lib /srv /var/openebs /run/liveboot/kept/opt/*; rm -r /opt/local-path-provisioner /persist/paths/{var/lib,srv,opt}
		for dir in containerd etcd kubelet; do mkdir -p /var/lib/$dir; mount --bind /persist/var/lib/$dir /var/lib/$dir; done`)
	m.sh(write, files...)
	return m
}

func TestDataOnTheRootMovesBeforeAReboot(t *testing.T) {
	files := []string{"/var/lib/longhorn/replicas/a b", "/var/lib/lone", "/srv/a", "/opt/local-path-provisioner/pvc/a", "/data/a"}
	m := unkeptMachine(t, append(files, "/var/lib/cni/lease", "/var/lib/kubelet/a")...)
	const traits = `cd /var/lib/longhorn; stat -c '%a %u' .; stat -c '%n %a %u %h %s' sparse linked; (($(stat -c %b sparse) < 100))`
	m.sh(`cd /var/lib/longhorn; truncate -s 20G sparse; ln sparse linked; chown 7 . sparse; chmod 2750 .`)
	before := m.sh(traits)
	if got, want := m.status().Unmoved, []string{"/opt/local-path-provisioner", "/srv", "/var/lib/lone", "/var/lib/longhorn"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}

	m.declared.PersistPaths = []string{"/data"}
	check(t, m.do(nodeapi.CheckStorage{Machine: m.declared.Machine}))
	check(t, m.do(nodeapi.MoveData{Paths: m.declared.PersistPaths}))
	contains(t, m.sh(`cat /test/calls`), "ctr --namespace k8s.io tasks list", "start kubelet.service")
	// The reboot may be long in coming.
	late := []string{"/var/lib/longhorn/late", "/srv/late", "/opt/local-path-provisioner/late", "/data/late"}
	m.sh(write, late...)
	m.reboot()
	m.expect("", same, slices.Concat(files, late, []string{"/var/lib/kubelet/a"})...)
	m.expect(before, traits)
	m.expect("", `ls -A /var/lib/cni`)
}

func TestAMoveKilledAfterAnyCopyLosesNothing(t *testing.T) {
	files := []string{"/srv/a", "/var/lib/a/a", "/var/lib/b/b"}
	for copies := range len(files) {
		t.Run(strconv.Itoa(copies), func(t *testing.T) {
			m := unkeptMachine(t, files...)
			m.sh(`echo "$1" >/test/writes-left`, strconv.Itoa(copies+1))
			if m.do(nodeapi.MoveData{}) == nil {
				t.Fatal("the move was not killed")
			}
			m.expect("", same, files...)
			m.sh(`rm /var/lib/b/b; echo newer >/var/lib/b/c`)
			check(t, m.do(nodeapi.MoveData{}))
			m.expect("", `ls /run/liveboot/moving /persist/moving 2>/dev/null || true`)
			m.reboot()
			m.expect("", same, files[:2]...)
			m.expect("c", `ls /var/lib/b`)
		})
	}
}

func TestDataThatDoesNotFitStopsAMoveBeforeAnyWorkload(t *testing.T) {
	m := unkeptMachine(t, "/var/lib/longhorn/a")
	m.sh(`fallocate -l 8M /var/lib/longhorn/big; fallocate -l $(($(df -B1 --output=avail /persist | tail -n 1) - (515 << 20))) /persist/filler; : >/test/calls`)
	for _, order := range []nodeapi.Order{nodeapi.CheckStorage{}, nodeapi.MoveData{}} {
		contains(t, fmt.Sprint(m.do(order)), "8 MiB in /var/lib/longhorn do not fit", "was not touched")
	}
	m.expect("", `cat /test/calls`)
	m.expect("", same, "/var/lib/longhorn/a")
}

func TestOlderDataOnThePartitionIsSetAsideRatherThanMerged(t *testing.T) {
	m := openMachine(t)
	m.sh(write, "/persist/paths/data/old", "/data/new")
	warnings, err := m.Do(t.Context(), nodeapi.MoveData{Paths: []string{"/data"}})
	check(t, err)
	contains(t, fmt.Sprint(warnings), "older data for /data", "/persist/set-aside")
	m.expect("new\nold", `ls /data; ls /persist/set-aside/*/data`)
}

// installedBoot starts a system that the first release installed, up to the opening of its partition.
func (m *machine) installedBoot(files ...string) {
	m.t.Helper()
	m.firstRelease = true
	m.powerOn()
	m.sh(`rm /live/.noupdate; `+write, files...)
}

const fill = `fallocate -l $(($(df -B1 --output=avail /persist | tail -n 1) - (100 << 20))) /persist/filler`

func TestAUsedRootsDataMovesWholeAtABoot(t *testing.T) {
	files := []string{"/var/lib/db/new", "/opt/local-path-provisioner/new"}
	m := openMachine(t)
	m.declared.PersistPaths = []string{"/var/lib/app/kept"}
	m.sh(write, "/var/lib/db/old", "/opt/local-path-provisioner/old", "/var/lib/app/kept/a")
	m.installedBoot(append(files, "/var/lib/app/kept/hidden", "/var/lib/app/beside")...)
	status := m.open()
	if inState(t, status, nodeapi.Open, "older data for /var/lib/db"); len(status.Unmoved) > 0 {
		t.Errorf("%q are left", status.Unmoved)
	}
	m.expect("", same, append(files, "/var/lib/app/kept/a", "/var/lib/app/beside")...)
	m.expect("new new a", `echo $(ls /var/lib/db) $(ls /opt/local-path-provisioner/) $(ls /var/lib/app/kept)`)
	m.expect("2", `find /persist/set-aside -name old | wc -l`)

	// What the OS writes there at a later boot is not newer.
	list := m.sh(`tr '\0' ' ' </var/lib/liveboot/moved`)
	m.installedBoot("/var/lib/db/stock")
	m.sh(`mkdir /var/lib/liveboot; printf %s "$1" | tr ' ' '\0' >/var/lib/liveboot/moved`, list)
	m.open()
	m.expect("", same, files...)
}

func TestDataThatCannotMoveAtABootStaysInSightBesideWhatHas(t *testing.T) {
	m := openMachine(t)
	m.sh(write+"; "+fill, "/var/lib/moved/a")
	m.installedBoot("/var/lib/unmoved/a")
	m.sh(`fallocate -l 8M /var/lib/unmoved/big; mkdir /var/lib/liveboot; printf /var/lib/moved >/var/lib/liveboot/moved`)
	status := m.open()
	if inState(t, status, nodeapi.Open, "do not fit"); !slices.Equal(status.Unmoved, []string{"/var/lib/unmoved"}) {
		t.Errorf("%q are left", status.Unmoved)
	}
	m.expect("", same, "/var/lib/moved/a", "/var/lib/unmoved/a")
}

func TestAFreshInstallThatDoesNotFitHidesNoData(t *testing.T) {
	m := openMachine(t)
	m.sh(write+"; "+fill, "/var/lib/longhorn/a")
	m.powerOn()
	m.sh(`rm /live/.noupdate; mkdir -p /var/lib; fallocate -l 8M /var/lib/big`)
	inState(t, m.open(), nodeapi.Open, "do not fit")
	m.expect("", same, "/var/lib/longhorn/a")
}

func TestOneOfTheOSsDirectoriesCanBeKeptWithItsContent(t *testing.T) {
	m := openMachine(t)
	m.sh(write, "/var/lib/nfs/a")
	m.declared.PersistPaths = []string{"/var/lib/nfs"}
	check(t, m.do(nodeapi.MoveData{Paths: m.declared.PersistPaths}))
	m.reboot()
	m.expect("", same, "/var/lib/nfs/a")
}

func TestADeclaredFileInAKeptDirectoryGoesWhenItIsDropped(t *testing.T) {
	const path = "/var/lib/app/declared"
	m := unkeptMachine(t)
	check(t, m.putFiles(file(path, "ours")))
	check(t, m.do(nodeapi.MoveData{}))
	m.reboot()
	check(t, m.putFiles())
	m.reboot()
	m.expect("", `ls -A /var/lib/app`)
}

func TestAFullPartitionIsSaidToBeAndKeepsItsRecord(t *testing.T) {
	m := openMachine(t)
	check(t, m.putFiles(file("/etc/motd", "before")))
	m.sh(`for size in 1G 64M 1M 4K; do while fallocate -l $size "$(mktemp -p /srv)"; do :; done; done 2>/dev/null`)
	record := m.record()
	record.Joined = true
	for _, order := range []nodeapi.Order{nodeapi.SaveRecord{Record: record}, nodeapi.PutFiles{Files: []spec.File{file("/etc/motd", "after")}}} {
		contains(t, fmt.Sprint(m.do(order)), "the persistent partition is full", "Free some space")
	}
	status := m.reboot()
	if inState(t, status, nodeapi.Open); status.Record.Joined || status.Space.FreeBytes != 0 || status.Space.SizeBytes < 4*gib {
		t.Errorf("the status is %+v", status)
	}
	m.expect("before", `cat /etc/motd`)
	check(t, m.erase(m.cluster))
}

func TestAnErasureEndsAServiceThatWritesToAKeptDirectory(t *testing.T) {
	m := openMachine(t)
	m.sh(`setsid sleep 600 >/var/lib/state 2>&1 </dev/null &`)
	check(t, m.erase(m.cluster))
	inState(t, m.reboot(), nodeapi.Absent)
}

func TestMovedDataStillShowsIfTheOldSystemBootsOnceMore(t *testing.T) {
	m := openMachine(t)
	m.sh(write, "/data/db")
	check(t, m.do(nodeapi.MoveData{Paths: []string{"/data"}}))
	list := m.sh(`cat /var/lib/liveboot/moved`)
	m.powerOn()
	m.sh(`rm /live/.noupdate; mkdir -p /data /var/lib/liveboot; printf %s "$1" >/var/lib/liveboot/moved`, list)
	m.open()
	m.expect("", same, "/data/db")
}
