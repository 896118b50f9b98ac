package model

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/liveboot/terraform-provider-liveboot/internal/addon/keepalived"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

const (
	// nodeLag is how long a dead machine's Node still reads Ready.
	nodeLag   = 50 * time.Second
	clusterID = "ours"
)

// rack is the truth. All of it is guarded by mu.
type rack struct {
	mu     sync.Mutex
	random *rand.Rand
	serial int
	began  time.Time

	servers map[string]*server
	bootServer
	controlPlane
	referee
	// registryLogins are those that the next run of the provider is given.
	registryLogins map[string]spec.RegistryLogin

	listings map[string]spec.Listing
	// events has the Node and the reason of each.
	events []string
	// healers has their processes, by the names that they hold the lock under.
	healers map[string]*process
	// signers has the private halves of the host keys that are real.
	signers map[string]ssh.Signer

	// outages counts the bastion's failures, each of which ends every login.
	outages     int
	bastionBack time.Time
}

type server struct {
	spec.Node
	faults
	storage
	on bool
	// uefi can have a boot cache. tpm counts the times that its TPM was cleared.
	uefi bool
	tpm  int
	// hasOnlyTheHeader is someone who has copied a locked disk, and passphrasesHeard what was sent to unlock it.
	hasOnlyTheHeader bool
	passphrasesHeard []spec.Passphrase
	// pxe is the boot device that its BMC was last given.
	pxe bool
	// os is nil while nothing runs, and waiting is true while the firmware finds nothing to boot.
	os      *boot
	waiting bool
	// silentSince is when its kubelet last reached the API.
	silentSince time.Time
	resets      int
	fencedAt    time.Time
	// installed is the OS on the disk, if it has a digest.
	installed nodeapi.Config
	disk      *disk
	// foreignData is on a disk that has no partition of liveboot's.
	foreignData bool
	// own is set for a machine with an OS that liveboot did not give it.
	own *ownOS

	// uuid is in its DMI table, and bmcUUID is what its BMC reports.
	uuid, bmcUUID string
	bootWarning   string
	ports
	// space is what its partition reports, and volumeSpace each volume.
	space, volumeSpace nodeapi.Space
	// skew is that of its clock, until NTP sets it so long after a boot.
	skew, ntpDelay time.Duration
}

// faults last until they are mended.
type faults struct {
	// sshCut and apiCut are between the machine and the host that runs Terraform.
	sshCut, apiCut bool
	// isolated is cut off from the other machines, and probeCut only on etcd's client port.
	isolated, probeCut bool
	// delay is how long it takes to answer a login, and bmcDelay its BMC.
	delay, bmcDelay time.Duration
	// refusal is what its sshd answers every login with.
	refusal error
	// stoppedUnit says why its kubelet does not run.
	stoppedUnit string
	bmcDead     bool
	// noPlugin keeps its Node from being Ready, for want of a network plugin.
	noPlugin bool
	// bmcOf is the machine that its BMC's address really leads to.
	bmcOf *server
	// strayAddress is what DHCP gives it in place of the declared one.
	strayAddress string
	// fetchedFrom is where a person has fetched its Ignition config from.
	fetchedFrom string
	// budget blocks its drain, and daemonFails keeps a DaemonSet's pod from coming back.
	budget, daemonFails bool
	// podsStay has Kubernetes delete none of its pods when it is fenced.
	podsStay bool
	// cramped has no room on its partition for data that is to be moved.
	cramped                              bool
	netbootFails, cacheFails, kexecHangs bool
}

type ownOS struct {
	packages string
	// membership and ca are those of a kubelet that someone else has joined.
	membership *nodeapi.Membership
	ca         string
	cloudInit  error
}

type boot struct {
	id, hostKey string
	config      nodeapi.Config
	live        bool
	source      nodeapi.BootSource
	// recovered is true from the use of its passphrase until it is enrolled. One that lies says that its partition is open.
	locked, recovered, lies bool
	since                   time.Time
	// open is true if it has its partition.
	open             bool
	revision         int
	containerdConfig string
	// check is the program that its keepalived runs.
	check string
	// busy is true while kubeadm runs.
	busy, joining, registered bool
	// servesClients is true once its etcd has been part of a quorum.
	servesClients bool
	// pausedUntil is when its components are back from a restart.
	pausedUntil time.Time

	// root is its root filesystem, and owesRoot what the referee expects of the installed one.
	root, owesRoot store
	mounted        map[string]*volume
	// keepsDefaults is false if the script of 0.1.0 opened the partition.
	keepsDefaults bool
	// stopped is true once a move has ended its containers.
	stopped bool
	// marked is true if it has the marker of a reboot that is due.
	marked bool
	keys   keysLoaded
	// agentHangs has every order wait for ever.
	agentHangs bool
}

type disk struct {
	record nodeapi.Record
	keys   keyFiles
	cache  bootCache
	// header is nil unless it is encrypted.
	header   *header
	settings nodeapi.Settings
	// owner is the resource that last claimed it.
	owner                   int
	hostKey                 string
	extensions              map[string]string
	initiated, bootstrapped bool
	certificates            nodeapi.Certificates
	files, secrets          []spec.File
	// tampered is a declared file that someone has changed.
	tampered string

	// controlPlane is the version of its API server.
	controlPlane string
	hasSnapshot  bool
	etcd         etcdData
	// guarded is true if etcd's manifest forbids a new cluster.
	guarded     bool
	etcdVersion string

	hasAgent bool
	data     store
	// had names the volumes that it knows of. etcdVolume is nil if etcd's data is on the partition itself.
	had        map[string]bool
	etcdVolume *volume
}

func (r *rack) next() int {
	r.serial++
	return r.serial
}

// change is for a story, which runs beside the machines.
func (r *rack) change(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.reconcile()
	do()
}

// soon changes the rack after a random while.
func (r *rack) soon(least time.Duration, do func()) {
	time.AfterFunc(least+time.Duration(r.random.Int64N(int64(least))), func() { r.change(do) })
}

func (s *server) lease() string { return cmp.Or(s.strayAddress, s.Address) }

func (s *server) isInstaller() bool { return s.os.live && s.os.config.Install }

// runsOurs is true if it runs as a node of our cluster, joined or not.
func (s *server) runsOurs() bool {
	return s.os != nil && s.os.open && !s.isInstaller() && s.disk != nil && s.disk.record.ClusterID == clusterID
}

func (s *server) runsKubelet() bool {
	return s.runsOurs() && s.stoppedUnit == "" && !s.os.stopped && !s.os.lacksVolume() && s.disk.bootstrapped && time.Since(s.os.since) > 3*time.Second &&
		time.Now().After(s.os.pausedUntil) && !s.disk.certificates.Kubelet.EndsWithin(0)
}

// letsUsIn is true if a login would succeed.
func (s *server) letsUsIn() bool { return s.os != nil && !s.sshCut && s.refusal == nil }

func declares(files []spec.File, path string) bool {
	return slices.ContainsFunc(files, func(f spec.File) bool { return f.Path == path })
}

// check is the program that keepalived's stored settings name.
func (d *disk) check() string {
	for _, path := range []string{keepalived.CheckPath, keepalived.FirstCheckPath} {
		if declares(d.files, path) {
			return path
		}
	}
	return ""
}

func aYear() nodeapi.Validity {
	return nodeapi.Validity{From: time.Now(), Until: time.Now().AddDate(1, 0, 0)}
}

// stop is a hang, unless the caller also changes the power.
func (r *rack) stop(s *server) {
	s.os, s.waiting = nil, false
	s.resets++
}

func (r *rack) switchOff(s *server) {
	r.stop(s)
	s.on = false
}

func (r *rack) restart(s *server) {
	r.stop(s)
	s.on = true
	resets := s.resets
	r.soon(10*time.Second, func() {
		if s.resets == resets {
			r.boot(s)
		}
	})
}

func (r *rack) boot(s *server) {
	os := &boot{config: s.installed}
	entry, published := r.entries[s.MAC]
	if s.pxe && published && r.servesBoots() && !s.netbootFails && s.asksFrom == "" {
		os.live, os.config = true, r.configs[entry.BootDigest]
	} else if s.bootsFromCache() {
		os.live, os.config, os.source = true, s.disk.cache.config, nodeapi.FromCache
	}
	if s.waiting = os.config.BootDigest == ""; !s.waiting && (!os.live || os.source != "" || !slices.Contains(entry.KernelArgs, "fatal")) {
		r.start(s, os)
	}
}

// start runs an OS that has been loaded.
func (r *rack) start(s *server, os *boot) {
	os.id, os.hostKey, os.since, os.revision = fmt.Sprint("boot ", r.next()), r.newHostKey(s), time.Now(), nodeapi.Revision
	if os.root, os.owesRoot = s.installedRoot, s.owedRoot; os.live {
		os.root = store{}
	}
	if os.live && s.oldEntry && os.source == "" || !os.live && s.oldInstall {
		os.revision = 0
	}
	s.os, s.owedRoot = os, nil
	if !s.findsPartition() {
		return
	}
	if os.locked = s.staysLocked(); os.locked {
		os.hostKey = s.disk.header.lockedKey
	} else if os.hostKey = s.disk.hostKey; s.disk.hasAgent || os.revision == 0 {
		s.attach(os)
	}
}

func (s *server) findsPartition() bool {
	return s.disk != nil && s.disk.record.ClusterID == s.os.config.ClusterID && s.disk.record.Name == s.os.config.Name
}

// retryBoots has the firmware ask again.
func (r *rack) retryBoots() {
	for _, name := range everyone {
		if s := r.servers[name]; s.waiting {
			resets := s.resets
			r.soon(5*time.Second, func() {
				if s.waiting && s.resets == resets {
					r.boot(s)
				}
			})
		}
	}
}

func (r *rack) serverAt(address string) *server {
	for _, s := range r.servers {
		if s.lease() == address {
			return s
		}
	}
	return &server{}
}

// summary has a line for each machine.
func (r *rack) summary(names ...string) string {
	var lines []string
	r.change(func() {
		for _, name := range names {
			s, n := r.servers[name], r.nodes[name]
			member, isMember := r.members.Find(name, netip.MustParseAddr(s.Address))
			_, published := r.entries[s.MAC]
			line := name
			for _, fact := range []struct {
				word  string
				holds bool
			}{
				{"on", s.on}, {"disk", s.disk != nil}, {"entry", published && !r.embedded}, {"installed", s.installed.BootDigest != ""}, {"node", n != nil},
				{"serving", r.serves(s) && n.BootID == s.os.id && !n.Drained && !n.Returning},
				{"member", isMember}, {"voting", isMember && !member.Learner && r.runner(member.ID) != nil},
			} {
				if fact.holds {
					line += " " + fact.word
				}
			}
			lines = append(lines, line)
		}
	})
	return strings.Join(lines, "\n")
}
