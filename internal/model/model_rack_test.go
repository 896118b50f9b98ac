package lifecycle

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/addon/keepalived"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/inventory"
	"github.com/liveboot/terraform-provider-liveboot/internal/etcd"
	"github.com/liveboot/terraform-provider-liveboot/internal/host"
	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
	"github.com/liveboot/terraform-provider-liveboot/internal/kubeadm"
	"github.com/liveboot/terraform-provider-liveboot/internal/persist"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// The model is a rack in virtual time, with just the behaviour that the order of
// steps depends on. It fails the test at the moment that a promise is broken.

// nodeLag is how long a dead machine's Node still reads Ready.
const nodeLag = 40 * time.Second

type rack struct {
	t      *testing.T
	mu     sync.Mutex
	random *rand.Rand
	serial int

	servers map[string]*server
	entries map[spec.MAC]inventory.Entry
	pins    map[string]inventory.Pin
	// permit is nil if there is none, and otherwise who has claimed it.
	permit *spec.MAC

	inits int
	// version is the one that kubeadm has stored.
	version string
	members etcd.Members
	nodes   map[string]*kube.Node
	// writes counts what BMCs and disks were told to change.
	writes int
	// outages counts the bastion's failures, each of which ends every login.
	outages     int
	bastionBack time.Time
	// misleads is how many joins the endpoint will give to an API server that is not ready.
	misleads int
	// objection is what the new kubeadm finds in an upgrade's checks.
	objection error
	drains    int
}

type server struct {
	spec.Node
	on bool
	// strayAddress is what DHCP gives the machine in place of the declared one.
	strayAddress string
	// skew is that of its clock, until NTP sets it so long after a boot.
	skew, ntpDelay time.Duration
	// uuid is in its DMI table, and bmcUUID is what its BMC reports.
	uuid, bmcUUID string
	bootWarning   string
	// refusal is what its sshd answers every login with, and stoppedUnit why its kubelet does not run.
	refusal     error
	stoppedUnit string
	// dead machines, and their BMCs, answer nothing.
	dead bool
	// os is nil while nothing runs.
	os        *boot
	downSince time.Time
	resets    int
	// installed is the boot digest of the OS on the disk.
	installed string
	disk      *disk
}

type boot struct {
	id, digest, hostKey string
	live, installer     bool
	since               time.Time
	revision            int
	containerdConfig    string
	// check is the program that its keepalived runs.
	check string
	// busy is true while kubeadm runs.
	busy, joining, registered bool
	// pausedUntil is when its components are back from a restart.
	pausedUntil time.Time
}

type disk struct {
	record                  persist.Record
	hostKey                 string
	extensions              map[string]string
	initiated, bootstrapped bool
	// voting is true from a promotion in etcd until the join is over.
	voting       bool
	member       uint64
	certificates persist.Certificates
	// controlPlane is the version of its API server.
	controlPlane string
	hasSnapshot  bool
	etcd         string
	// files are the paths of the declared ones.
	files []string
}

// check is the program that keepalived's stored settings name.
func (d *disk) check() string {
	for _, path := range []string{keepalived.CheckPath, keepalived.FirstCheckPath} {
		if slices.Contains(d.files, path) {
			return path
		}
	}
	return ""
}

func (r *rack) next() int {
	r.serial++
	return r.serial
}

// soon changes the rack after a random while.
func (r *rack) soon(least time.Duration, change func()) {
	time.AfterFunc(least+time.Duration(r.random.Int64N(int64(least))), func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		change()
	})
}

func (s *server) lease() string { return cmp.Or(s.strayAddress, s.Address) }

func (s *server) runsKubelet() bool {
	return s.os != nil && !s.os.installer && s.stoppedUnit == "" && s.disk != nil && s.disk.bootstrapped && time.Since(s.os.since) > 3*time.Second &&
		time.Now().After(s.os.pausedUntil) && !s.disk.certificates.Kubelet.EndsWithin(0)
}

// runsMember is also true in the second half of a controller's join.
func (s *server) runsMember() bool {
	return s.runsKubelet() || s.os != nil && !s.os.installer && s.disk != nil && s.disk.voting
}

// etcdOf is the version that kubeadm would run.
func etcdOf(c spec.Cluster) string {
	pin, _, _ := strings.Cut(kubeadm.EtcdVersion(c), "-")
	return cmp.Or(map[string]string{"3.6": "3.6.8", "3.7": "3.7.0"}[pin], pin)
}

func aYear() persist.Validity {
	return persist.Validity{From: time.Now(), Until: time.Now().AddDate(1, 0, 0)}
}

// pause restarts a node's components.
func (r *rack) pause(s *server) {
	r.disturb("restarting "+s.Name, 3, func() { s.os.pausedUntil, s.downSince = time.Now().Add(5*time.Second), time.Now() })
}

// putKubelet checks that a reboot would bring no kubelet that is newer than an API server.
func (r *rack) putKubelet(s *server, version string) {
	s.disk.extensions[spec.KubernetesExtension] = version
	for _, other := range r.servers {
		talksTo := other == s || s.Role == spec.Worker
		if talksTo && s.disk.bootstrapped && other.Role == spec.Controller && other.disk != nil && other.disk.controlPlane < version {
			r.t.Errorf("%s has the kubelet %s, and %s the API server %s", s.Name, version, other.Name, other.disk.controlPlane)
		}
	}
}

func (r *rack) isRunning(member uint64) bool {
	for _, s := range r.servers {
		if s.runsMember() && s.disk.member == member {
			return true
		}
	}
	return false
}

func (r *rack) hasQuorum() bool {
	running := 0
	for _, m := range r.members {
		if !m.Learner && r.isRunning(m.ID) {
			running++
		}
	}
	return running > r.members.Voters()/2
}

func (r *rack) runsEtcd(s *server) bool {
	return s.runsMember() && slices.ContainsFunc(r.members, func(m etcd.Member) bool { return m.ID == s.disk.member })
}

func (r *rack) workersDown() (down int) {
	for name, n := range r.nodes {
		if !n.ControlPlane && (n.Drained || !r.servers[name].runsKubelet()) {
			down++
		}
	}
	return down
}

// disturb makes a change that must not cost etcd its quorum, if it has enough voters.
func (r *rack) disturb(what string, enough int, change func()) {
	had := r.members.Voters() >= enough && r.hasQuorum()
	change()
	if had && !r.hasQuorum() {
		r.t.Errorf("%s cost etcd its quorum", what)
	}
}

func (r *rack) stop(s *server) {
	if s.runsKubelet() {
		s.downSince = time.Now()
	}
	s.os = nil
	s.resets++
}

func (r *rack) restart(s *server, netboot bool) {
	workersDown := r.workersDown()
	r.disturb("resetting "+s.Name, 3, func() { r.stop(s) })
	if now := r.workersDown(); now > max(workersDown, 1) {
		r.t.Errorf("resetting %s left %d workers down", s.Name, now)
	}
	s.on = true
	resets := s.resets
	r.soon(10*time.Second, func() {
		entry := r.entries[s.MAC]
		os := &boot{id: fmt.Sprint("boot ", r.next()), hostKey: fmt.Sprint("key ", r.next()), since: time.Now(), digest: s.installed, revision: persist.Revision}
		if netboot {
			os.live, os.installer, os.digest = true, s.Install, entry.BootDigest
		}
		if s.disk != nil {
			os.hostKey, os.check = s.disk.hostKey, s.disk.check()
		}
		if s.resets == resets && os.digest != "" && !slices.Contains(entry.KernelArgs, "fatal") {
			s.os = os
		}
	})
}

// kill is a failure of the whole machine.
func (r *rack) kill(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stop(r.servers[name])
	r.servers[name].dead = true
}

// reconcile does the work of the kubelets and the node controller.
func (r *rack) reconcile() {
	for name, s := range r.servers {
		if s.runsKubelet() && !s.os.registered {
			s.os.registered = true
			if r.nodes[name] == nil {
				r.nodes[name] = &kube.Node{Name: name, UID: fmt.Sprint(r.next()), ControlPlane: s.Role == spec.Controller, Addresses: []string{s.Address}}
				if s.Role == spec.Controller {
					r.nodes[name].Labels = map[string]string{"node-role.kubernetes.io/control-plane": ""}
				}
			}
			r.nodes[name].BootID, r.nodes[name].Ready = s.os.id, true
			r.nodes[name].KubeletVersion = "v" + s.disk.extensions[spec.KubernetesExtension]
		}
		if n := r.nodes[name]; n != nil && !s.runsKubelet() && time.Since(s.downSince) > nodeLag {
			n.Ready = false
		}
	}
}

func (r *rack) addMember(s *server) {
	s.disk.member = uint64(r.next())
	r.members = append(r.members, etcd.Member{ID: s.disk.member, Learner: true, PeerURLs: []string{"https://" + s.Address + ":2380"}})
}

// runKubeadm starts init or join, which go on whatever becomes of their caller.
func (r *rack) runKubeadm(s *server, isInit bool) error {
	_, isMember := r.members.Find(s.Name, netip.MustParseAddr(s.Address))
	switch {
	case isInit && !s.disk.initiated:
		if r.inits++; r.inits > 1 {
			r.t.Errorf("%s started a second cluster", s.Name)
		}
		s.disk.initiated, r.version = true, s.disk.extensions[spec.KubernetesExtension]
		r.addMember(s)
	case isInit:
	case r.misleads > 0:
		r.misleads--
		return host.ErrEndpointUnready
	case !r.hasQuorum():
		return fmt.Errorf("%s cannot join without a quorum", s.Name)
	case r.nodes[s.Name] != nil || isMember:
		return fmt.Errorf("%s has a predecessor in the cluster", s.Name)
	case s.Role == spec.Controller:
		for _, other := range r.servers {
			if other.os != nil && other.os.joining {
				r.t.Errorf("%s and %s join etcd at once", s.Name, other.Name)
			}
		}
		os := s.os
		os.joining = true
		r.addMember(s)
		r.soon(2*time.Second, func() {
			if os.joining = false; s.os == os && s.disk != nil {
				s.disk.voting = true
				r.promote(s)
			}
		})
	}

	os := s.os
	os.busy = true
	r.soon(5*time.Second, func() {
		os.busy = false
		if s.os != os || s.disk == nil {
			return
		}
		s.disk.bootstrapped, os.registered, s.disk.certificates.Kubelet = true, false, aYear()
		if s.Role == spec.Controller {
			s.disk.controlPlane, s.disk.certificates.ControlPlane, s.disk.etcd = r.version, aYear(), etcdOf(s.disk.record.Cluster)
		}
		s.disk.voting = false
		r.promote(s)
	})
	return nil
}

func (r *rack) promote(s *server) {
	if i := slices.IndexFunc(r.members, func(m etcd.Member) bool { return m.ID == s.disk.member }); i >= 0 {
		r.members[i].Name, r.members[i].Learner = s.Name, false
	}
}

// summary has a line for each machine.
func (r *rack) summary(names ...string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.reconcile()
	var lines []string
	for _, name := range names {
		s, n := r.servers[name], r.nodes[name]
		member, isMember := r.members.Find(name, netip.MustParseAddr(s.Address))
		_, published := r.entries[s.MAC]
		line := name
		for _, fact := range []struct {
			word  string
			holds bool
		}{
			{"on", s.on}, {"disk", s.disk != nil}, {"entry", published}, {"installed", s.installed != ""}, {"node", n != nil},
			{"serving", n != nil && s.runsKubelet() && n.BootID == s.os.id && !n.Drained},
			{"member", isMember}, {"voting", isMember && !member.Learner && r.isRunning(member.ID)},
		} {
			if fact.holds {
				line += " " + fact.word
			}
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}
