//go:build linux

package tasks

import (
	"crypto/rand"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/self"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
)

const (
	etcdDir  = "/var/lib/etcd"
	etcdData = etcdDir + "/member"
	// newEtcdDir is where etcd's data is made, before it is moved into place.
	newEtcdDir = etcdDir + "/.liveboot-new"
	// setAside is what etcd had before the node forgot its cluster. Here, an erasure covers it.
	setAside = etcdDir + "/.liveboot-set-aside"
)

// etcdHasData goes by the log, as etcd does. It makes the rest even when it then refuses to start.
func etcdHasData() (bool, error) {
	logs, err := matching(etcdData+"/wal", "*.wal")
	return len(logs) > 0, err
}

// discard never leaves half of a directory, which would pass for etcd's data.
func discard(dir string) error {
	const trash = etcdDir + "/.liveboot-trash"
	if err := remove(trash); err != nil {
		return err
	}
	if found, err := anyExists(dir); !found {
		return err
	}
	if err := sys.Rename(dir, trash); err != nil {
		return err
	}
	return remove(trash)
}

func setEtcdAside() error {
	hasCopy, err := anyExists(setAside)
	if err != nil {
		return err
	}
	if found, err := anyExists(etcdData); err != nil {
		return err
	} else if found && !hasCopy {
		return sys.Rename(etcdData, setAside)
	}
	// If there is a copy already, nothing has finished since, and the later data is worth less.
	return discard(etcdData)
}

func installNewEtcdData() error {
	return inOrder(
		func() error { return sys.SyncFS(newEtcdDir) },
		setEtcdAside,
		func() error { return sys.Rename(newEtcdDir+"/member", etcdData) },
		func() error { return remove(newEtcdDir) },
	)
}

// member is this node's part in etcd.
type member struct{ name, peerURL string }

func ownMember(c config) (member, error) {
	node, err := self.Load()
	return member{name: node.Name, peerURL: c.url("2380")}, err
}

func (m member) String() string { return m.name + "=" + m.peerURL }

// newClusterFlags have etcd or etcdutl make the data of a cluster of this member alone. Without the
// token, its id would follow from the address, and a surviving member of an earlier one would be taken in.
func (m member) newClusterFlags() []string {
	return []string{
		"--data-dir", newEtcdDir, "--name", m.name, "--initial-cluster", m.String(),
		"--initial-advertise-peer-urls", m.peerURL, "--initial-cluster-token", rand.Text(),
	}
}
