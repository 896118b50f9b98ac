package model

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/etcd"
	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
	"github.com/liveboot/terraform-provider-liveboot/internal/kubeadm"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// controlPlane is what etcd holds, and what the workloads do.
type controlPlane struct {
	// etcdID is empty until a cluster has been started. formed is true once a run has seen that through.
	etcdID   string
	revision int64
	formed   bool
	// restorer names the controller whose restore no run has seen through yet.
	restorer string
	members  etcd.Members
	nodes    map[string]*kube.Node
	lease    kube.Lease
	// version is the one that kubeadm has stored.
	version string
	secrets secretStore

	// misleads is how many joins the endpoint will give to an API server that is not ready.
	misleads int
	// objection is what the new kubeadm finds in an upgrade's checks.
	objection error
	// unhealthyUntil is when the health checks hold again. Each drain adds rebuild to it.
	unhealthyUntil time.Time
	rebuild        time.Duration
	// etcdFull lets the API read and delete, and nothing else.
	etcdFull bool
	// flaps has most looks find an API server not ready.
	flaps bool
	// barePods have no controller.
	barePods []string
	// unpinned are PersistentVolumes with no affinity.
	unpinned         []kube.LocalVolume
	volumesForbidden bool
}

// etcdData is the zero value if there is none.
type etcdData struct {
	cluster string
	member  uint64
	// voting is true from a promotion until the join is over.
	voting bool
	marked bool
}

// etcdOf is the version that kubeadm would run.
func etcdOf(c spec.Cluster) string {
	pin, _, _ := strings.Cut(kubeadm.EtcdVersion(c), "-")
	return cmp.Or(map[string]string{"3.6": "3.6.8", "3.7": "3.7.0"}[pin], pin)
}

// runsMember is also true in the second half of a controller's join.
func (r *rack) runsMember(s *server) bool {
	return s.runsOurs() && (s.runsKubelet() || s.disk.etcd.voting) && s.seesEtcdData() && s.disk.etcd.cluster == r.etcdID &&
		slices.ContainsFunc(r.members, func(m etcd.Member) bool { return m.ID == s.disk.etcd.member })
}

// isImpostor is a controller that has lost its data, and whose manifest lets etcd start anew.
func (s *server) isImpostor() bool {
	return s.IsController() && s.runsKubelet() && (s.disk.etcd.member == 0 || !s.seesEtcdData()) && !s.disk.guarded
}

func (r *rack) runner(member uint64) *server {
	for _, name := range controllers {
		if s := r.servers[name]; s.disk != nil && s.disk.etcd.member == member && r.runsMember(s) {
			return s
		}
	}
	return nil
}

func (r *rack) hasQuorum() bool {
	running := 0
	for _, m := range r.members {
		if s := r.runner(m.ID); !m.Learner && s != nil && (!s.isolated || len(r.members) == 1) {
			running++
		}
	}
	return running > r.members.Voters()/2
}

func (r *rack) inQuorum(s *server) bool {
	return r.runsMember(s) && (!s.isolated || len(r.members) == 1) && r.hasQuorum()
}

// runsAPIServer is true if one shakes hands, ready or not.
func (r *rack) runsAPIServer(s *server) bool {
	return s.isImpostor() || s.runsKubelet() && r.runsMember(s) && s.os.servesClients
}

// serves is true if the machine runs the cluster's workloads.
func (r *rack) serves(s *server) bool {
	n := r.nodes[s.Name]
	return n != nil && n.Ready && s.runsKubelet() && !s.isolated && r.hasQuorum()
}

// reconcile does the work of etcd, the kubelets and the node controller. It runs before every change.
func (r *rack) reconcile() {
	if !r.hasQuorum() {
		return
	}
	r.revision++
	r.useSecrets()
	for _, name := range everyone {
		s := r.servers[name]
		if s.IsController() && r.inQuorum(s) {
			s.os.servesClients = true
		}
		// A controller's kubelet talks to its own API server.
		reports := s.runsKubelet() && !s.isolated && (!s.IsController() || r.runsMember(s))
		if reports && !s.os.registered && r.nodes[name] == nil {
			r.nodes[name] = &kube.Node{Name: name, UID: fmt.Sprint(r.next()), ControlPlane: s.IsController(), SystemUUID: s.uuid, Addresses: []string{s.Address}}
			if s.IsController() {
				r.nodes[name].Labels = map[string]string{"node-role.kubernetes.io/control-plane": ""}
			}
		}
		switch n := r.nodes[name]; {
		case reports:
			if s.os.registered, s.silentSince = true, time.Now(); n != nil {
				n.BootID, n.Ready, n.KubeletVersion = s.os.id, !s.noPlugin, "v"+s.disk.extensions[spec.KubernetesExtension]
			}
		case n != nil && time.Since(s.silentSince) > nodeLag:
			n.Ready = false
		}
	}
}

// view is what a controller's own member would say.
func (r *rack) view(s *server) (etcd.View, bool) {
	peer := []string{"https://" + s.Address + ":2380"}
	if s.isImpostor() {
		// The first controller of a cluster that 0.1.0 made gets the very same id again.
		return etcd.View{ClusterID: r.etcdID, Revision: 1, Members: etcd.Members{{ID: 1, Name: s.Name, PeerURLs: peer, Running: true, Healthy: true}}}, true
	}
	if !r.runsMember(s) || !s.os.servesClients {
		return etcd.View{}, false
	}
	view := etcd.View{ClusterID: r.etcdID, Revision: r.revision, HasKubernetes: true}
	for _, m := range r.members {
		if other := r.runner(m.ID); other == s || other != nil && other.os.servesClients && !s.isolated && !other.isolated && !other.probeCut {
			m.Running, m.Healthy, m.Version = true, r.inQuorum(other), other.disk.etcdVersion
		}
		view.Members = append(view.Members, m)
	}
	return view, true
}

func addMember(r *rack, s *server) {
	s.disk.etcd = etcdData{cluster: r.etcdID, member: uint64(r.next())}
	r.members = append(r.members, etcd.Member{ID: s.disk.etcd.member, Learner: true, PeerURLs: []string{"https://" + s.Address + ":2380"}})
}

func promote(r *rack, s *server) {
	if i := slices.IndexFunc(r.members, func(m etcd.Member) bool { return m.ID == s.disk.etcd.member }); i >= 0 {
		r.members[i].Name, r.members[i].Learner = s.Name, false
	}
}

func foundCluster(r *rack, s *server) {
	r.etcdID, r.members, r.lease = fmt.Sprint("etcd ", r.next()), nil, kube.Lease{}
	r.revision, r.secrets = r.revision+1e9, secretStore{}
	s.disk.initiated, r.version = true, s.disk.extensions[spec.KubernetesExtension]
	addMember(r, s)
}

func (r *rack) join(s *server) error {
	_, isMember := r.members.Find(s.Name, netip.MustParseAddr(s.Address))
	switch {
	case r.misleads > 0:
		r.misleads--
		return nodeapi.ErrEndpointUnready
	case !r.hasQuorum() || s.isolated:
		return fmt.Errorf("%s cannot reach a quorum to join", s.Name)
	case r.nodes[s.Name] != nil || isMember:
		return fmt.Errorf("%s has a predecessor in the cluster", s.Name)
	case r.flaps && r.lease.Holder == "":
		r.violate("%s joins without the lock", s.Name)
	case !s.IsController():
		return nil
	case slices.ContainsFunc(r.members, func(m etcd.Member) bool { return m.Learner }):
		for _, other := range r.servers {
			if other.os != nil && other.os.joining && r.kills == 0 {
				r.violate("%s and %s join etcd at once", s.Name, other.Name)
			}
		}
		if slices.ContainsFunc(r.members, func(m etcd.Member) bool { return !m.Learner && r.runner(m.ID) == nil }) {
			return errors.New("etcdserver: unhealthy cluster")
		}
	}
	os := s.os
	os.joining, s.disk.guarded, s.disk.keys.flag, os.keys = true, true, r.secrets.storedFlag, keysLoaded{}
	addMember(r, s)
	r.soon(2*time.Second, func() {
		if os.joining = false; s.os == os && s.disk != nil && s.disk.etcd.member != 0 {
			s.disk.etcd.voting = true
			promote(r, s)
		}
	})
	return nil
}

// finishKubeadm ends init or join, which go on whatever becomes of their caller.
func finishKubeadm(r *rack, s *server) {
	os := s.os
	os.busy = true
	r.soon(5*time.Second, func() {
		if os.busy = false; s.os != os || s.disk == nil {
			return
		}
		d := s.disk
		d.bootstrapped, os.registered, d.certificates.Kubelet, d.etcd.voting = true, false, aYear(), false
		if s.IsController() {
			d.controlPlane, d.certificates.ControlPlane, d.etcdVersion = r.version, aYear(), etcdOf(d.record.Cluster)
			promote(r, s)
		}
	})
}
