package tasks_test

import (
	"crypto/sha256"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

const (
	etcdManifest = "/etc/kubernetes/manifests/etcd.yaml"
	etcdMember   = "/var/lib/etcd/member"
)

func (n *taskNode) wantEtcdToRefuse() {
	n.t.Helper()
	if out, err := n.try("ask-etcd"); err == nil || !strings.Contains(out, "cannot fetch cluster info") {
		n.t.Fatalf("etcd with no data: %v\n%s", err, out)
	}
}

func (n *taskNode) wantSoleMember() (clusterID string) {
	n.t.Helper()
	answer := n.askEtcd()
	if got := fmt.Sprint(answer.Members); got != "[{c1 [https://192.0.2.11:2380]}]" {
		n.t.Errorf("the members are %s", got)
	}
	return answer.Header.ClusterID
}

func TestOnlyInitStartsAnEtcdClusterAndEachHasItsOwnID(t *testing.T) {
	n := newTaskNode(t)
	n.task("init")
	n.want("ls -A /var/lib/etcd "+etcdMember, "/var/lib/etcd:\nmember\n\n"+etcdMember+":\nsnap\nwal")
	n.write(etcdMember+"/liveboot", "a file that is not etcd's")
	first := n.wantSoleMember()
	n.want("cat "+etcdMember+"/liveboot", "a file that is not etcd's")

	n.remove(etcdMember)
	n.wantEtcdToRefuse()
	// That attempt has left a member directory, which is no data.
	if out, err := n.tryTask("rewrite-etcd"); err == nil || !strings.Contains(out, "has no data") {
		t.Errorf("rewrite-etcd: %v\n%s", err, out)
	}
	n.task("init")
	if n.wantSoleMember() == first {
		t.Errorf("a second cluster has the id %s too", first)
	}
}

func TestInitGoesOnWithTheDataOfAnEarlierAttempt(t *testing.T) {
	for name, seeded := range map[string]bool{"of this release": true, "of the first release": false} {
		t.Run(name, func(t *testing.T) {
			n := newTaskNode(t)
			n.patch(spec.InitConfiguration, `{"nodeRegistration": {"ignorePreflightErrors": ["all"]}}`)
			n.declared.EtcdHasData = seeded
			n.breakOff("init", "late")
			if !seeded {
				n.remove(etcdMember)
			}
			first := n.wantSoleMember()
			n.declared.EtcdHasData = true
			n.task("init")
			if got := n.wantSoleMember(); got != first {
				t.Errorf("the cluster's id went from %s to %s", first, got)
			}
		})
	}
}

func TestASeedThatIsUnfinishedOrOfAnotherAddressIsNotUsed(t *testing.T) {
	n := newTaskNode(t)
	n.write("/test/broken-etcd", "#!/bin/sh\nmkdir -p /var/lib/etcd/.liveboot-new/member/wal; echo half >/var/lib/etcd/.liveboot-new/member/wal/0.wal; echo disk full")
	if out, err := n.tryTask("init"); err == nil || !strings.Contains(out, "disk full") {
		t.Fatalf("with an etcd that fails: %v\n%s", err, out)
	}
	n.want("ls /var/lib/etcd /run/liveboot/etcd-image", "/run/liveboot/etcd-image:\n\n/var/lib/etcd:")
	n.remove("/test/broken-etcd")

	address := n.declared.IP
	n.declared.IP = netip.MustParseAddr("2001:db8::11")
	n.breakOff("init", "early")
	n.want("ls "+etcdMember+"/wal/*.wal | wc -l", "1")
	n.declared.IP = address
	n.task("init")
	n.wantSoleMember()
	if waived := n.read("/test/waived"); strings.Contains(waived, "Port") {
		t.Errorf("nothing of ours listens, yet kubeadm got %s", waived)
	}
}

func TestInitFindsAnImageThatIsAtHandUnderContainerdsName(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("a", 64)
	for stored, local := range map[string]string{
		"docker.io/mirror/etcd:3.6.8-0":  `{"imageRepository": "mirror", "imageTag": "3.6.8-0"}`,
		"docker.io/library/etcd:3.6.8-0": `{"imageRepository": "docker.io", "imageTag": "3.6.8-0"}`,
		"mirror:5000/etcd" + digest:      `{"imageRepository": "mirror:5000", "imageTag": "3.6.8-0` + digest + `"}`,
	} {
		t.Run(stored[:16], func(t *testing.T) {
			n := newTaskNode(t)
			n.patch(spec.ClusterConfiguration, `{"etcd": {"local": `+local+`}}`)
			n.remove("/test/registry")
			n.write("/test/images", stored)
			n.task("init")
			n.want("ls /var/lib/etcd", "member")
		})
	}
}

func TestGuardRewritesOnlyAManifestThatCouldStartACluster(t *testing.T) {
	n := newTaskNode(t)
	n.task("guard-etcd")
	n.want("ls -A /etc", "liveboot")

	n.declared.EtcdHasData = false
	n.task("init")
	n.stub("systemctl", "exit 3")
	if out, err := n.tryTask("guard-etcd"); err == nil {
		t.Errorf("a configuration without the flag passed:\n%s", out)
	}
	n.declared.EtcdHasData = true
	n.remove(etcdMember)
	n.task("guard-etcd")
	n.wantEtcdToRefuse()

	guarded := n.read(etcdManifest) + "# edited\n"
	n.write(etcdManifest, guarded)
	n.task("guard-etcd")
	if got := n.read(etcdManifest); got != guarded {
		t.Errorf("a guarded manifest became:\n%s", got)
	}
}

func TestForgottenDataIsKeptUntilAJoinHasFinished(t *testing.T) {
	n := newTaskNode(t)
	const allData = "find /var/lib/etcd -type f -exec cat {} +"
	n.write(etcdMember+"/wal/0.wal", "first")
	n.write("/etc/kubernetes/pki/ca.crt", "")
	n.task("forget")
	n.want("ls /var/lib/etcd; "+allData, "first")

	n.breakOff("join", "late")
	n.write(etcdMember+"/wal/0.wal", "broken off")
	n.task("forget")
	n.want("ls /var/lib/etcd; "+allData, "first")

	n.write("/var/lib/etcd/"+sys.Staged, "half a snapshot")
	n.task("join")
	n.want("ls -A /var/lib/etcd", "")
}

func TestAJoinStillRefusesDataThatWasNotForgotten(t *testing.T) {
	n := newTaskNode(t)
	n.write(etcdMember+"/wal/0.wal", "")
	if out, err := n.tryTask("join"); err == nil || !strings.Contains(out, "/var/lib/etcd is not empty") {
		t.Errorf("%v\n%s", err, out)
	}
	n.task("forget")
	n.task("join")
}

func TestForgetRemovesWhatKubeadmMadeAndNothingThatCanBeDeclared(t *testing.T) {
	n := newTaskNode(t)
	n.task("init")
	for _, path := range strings.Fields(n.sh("find /etc/kubernetes/pki -type f")) {
		if _, err := spec.ParseFilePath(path); err == nil {
			t.Errorf("%s is kubeadm's, and can be declared", path)
		}
	}
	declared := []string{"/etc/kubernetes/audit.conf", "/etc/kubernetes/manifests/vip.yaml", "/etc/kubernetes/pki/oidc/ca.crt", "/etc/kubernetes/pki/sso-ca.crt"}
	for _, path := range declared {
		n.write(path, "")
	}
	n.write("/etc/kubernetes/pki/.liveboot-a1B2c3", "a key on its way, from the first release")
	n.write("/etc/kubernetes/pki/"+sys.Staged, "a key on its way")
	n.task("forget")
	n.want("find /etc/kubernetes -type f | sort", strings.Join(declared, "\n"))
}

func TestEachRestoreRaisesTheRevision(t *testing.T) {
	n := newTaskNode(t)
	n.task("init")
	revision := n.askEtcd().Header.Revision
	backUp := func() string {
		db := n.read(etcdMember + "/snap/db")
		sum := sha256.Sum256([]byte(db))
		return db + string(sum[:])
	}
	restore := func(what, snapshot string) {
		n.task("forget")
		n.write("/var/lib/etcd/.liveboot-snapshot", snapshot)
		n.task("restore")
		n.want("ls -A /var/lib/etcd", "member")
		before := revision
		if revision = n.askEtcd().Header.Revision; revision <= before {
			t.Errorf("%s took the revision from %d to %d", what, before, revision)
		}
	}
	older := backUp()
	restore("a backup", older)
	restore("the same again", older)
	restore("a newer one", backUp())
	restore("the older after it", older)

	ahead := 2 * time.Now().UnixMicro()
	n.write("/test/snapshot", backUp())
	n.sh(fmt.Sprintf("/test/real/etcdutl snapshot restore /test/snapshot --data-dir /test/ahead --bump-revision %d --mark-compacted; "+
		"cp /test/ahead/member/snap/db %s/snap/db", ahead, etcdMember))
	revision += ahead
	restore("one that is ahead of the clock", backUp())
}
