//go:build linux

package acceptance

import (
	"os"
	"slices"
	"strings"
)

// etcdctl asks the member on the controller where it runs.
const etcdctl = "etcdctl --cacert /etc/kubernetes/pki/etcd/ca.crt --cert /etc/kubernetes/pki/etcd/peer.crt --key /etc/kubernetes/pki/etcd/peer.key "

// voters prints etcd's cluster id, and the names of its voting members.
func (s *clusterBench) voters(through string) string {
	s.Helper()
	return s.on(through, etcdctl+`member list --write-out json |
		jq -r '[.header.cluster_id] + ([.members[] | select(.isLearner | not).name] | sort) | join(" ")'`)
}

// memberIDs tells a member from another of the same name.
func (s *clusterBench) memberIDs(through string) map[string]string {
	s.Helper()
	ids := map[string]string{}
	for line := range strings.Lines(s.on(through, etcdctl+"member list")) {
		// The id, the status, the name and more.
		columns := strings.Split(line, ", ")
		ids[columns[2]] = columns[0]
	}
	return ids
}

// etcdCredential returns a client's certificate, its key and the CA, in PEM.
func (s *clusterBench) etcdCredential() []byte {
	s.Helper()
	return []byte(s.on("c1", "cd /etc/kubernetes/pki/etcd; cat healthcheck-client.crt healthcheck-client.key ca.crt"))
}

// watch returns the check that etcd had one member down at times and never two,
// and has every write that the API acknowledged.
func (s *clusterBench) watch() (stop func()) {
	s.Helper()
	s.must(os.WriteFile(s.path("etcd.pem"), s.etcdCredential(), 0o600))
	s.must(os.RemoveAll(s.path("enough")))
	s.use("watch.sh")
	watcher := s.Command(s.Context(), "bash", append([]string{"watch.sh"}, s.Cluster.ControllerAddresses...)...)
	s.must(watcher.Start())
	return func() {
		s.Helper()
		s.must(os.WriteFile(s.path("enough"), nil, 0o600))
		s.must(watcher.Wait())
		healthy, written := strings.Fields(s.read(s.path("healthy"))), strings.Fields(s.read(s.path("acknowledged")))
		s.Logf("%d samples of etcd's health, %d acknowledged writes\n%s", len(healthy), len(written), s.read(s.path("doubts")))
		s.equal("the fewest healthy members", slices.Min(healthy), "2")
		stored := strings.Fields(s.kubectl("get", "configmaps", "-o", "name"))
		if len(written) == 0 || slices.ContainsFunc(written, func(name string) bool { return !slices.Contains(stored, name) }) {
			s.Errorf("the API acknowledged %q, and has %q", written, stored)
		}
	}
}
