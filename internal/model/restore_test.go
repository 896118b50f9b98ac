package model

import (
	"path/filepath"
	"testing"

	"filippo.io/age"

	"github.com/liveboot/terraform-provider-liveboot/internal/backup"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
)

// backUp leaves the cluster with restore_from set, and not yet applied.
func (o *operator) backUp() {
	key, err := age.GenerateX25519Identity()
	o.must(err)
	o.backupKeys, o.cluster.RestoreFrom = backup.Identities{key}, filepath.Join(o.t.TempDir(), "backup.age")
	r := o.start()
	_, err = r.Clusters.Backup(r.ctx, o.cluster, o.cluster.RestoreFrom, backup.Recipients{key.Recipient()})
	o.must(err)
}

// loseDisks switches all controllers off. It leaves the Nodes, as a backup has them.
func (o *operator) loseDisks(names ...string) {
	o.powerOff(controllers...)
	o.each(names, func(s *server) { s.disk, s.installed = nil, nodeapi.Config{} })
	o.taint(names...)
}

func (o *operator) permitRestore() error {
	r := o.start()
	err := r.Clusters.PermitRestore(r.ctx, o.cluster)
	o.restoreOrdered = err == nil
	return err
}

func restoreOperation(o *operator) (func() error, func()) {
	o.must(o.apply())
	o.backUp()
	o.fails(o.permitRestore(), "second cluster")
	o.loseDisks(controllers...)
	o.must(o.permitRestore())
	return o.apply, o.isWhole
}

func TestRestoreFromLeftInPlacePermitsNoSecondRestore(t *testing.T) {
	simulate(t, 0, func(o *operator) {
		run, check := restoreOperation(o)
		o.must(run())
		check()
		o.loseDisks("c1")
		o.fails(o.applyPlan([]string{"c1"}), "will not start a second cluster")
	})
}

func TestAControllerThatOutlivedTheOthersJoinsTheRestoredCluster(t *testing.T) {
	running(t, 1, func(o *operator) {
		o.backUp()
		o.loseDisks("c1", "c3")
		o.must(o.permitRestore())
		o.must(o.applyPlan([]string{"c1", "c3"}))
		o.must(o.apply())
		o.isWhole()
	})
}

func TestControllersThatLostOnlyTheirDataAreRestored(t *testing.T) {
	running(t, 1, func(o *operator) {
		o.backUp()
		o.each(controllers, func(s *server) { s.disk.etcd = etcdData{} })
		o.must(o.permitRestore())
		o.must(o.apply())
		o.isWhole()
	})
}

func TestAnEmptyEtcdIsNotBackedUp(t *testing.T) {
	running(t, 1, func(o *operator) {
		o.each(controllers, func(s *server) { s.disk.etcd, s.disk.guarded = etcdData{}, false })
		r := o.start()
		_, err := r.Clusters.Backup(r.ctx, o.cluster, filepath.Join(o.t.TempDir(), "backup.age"), nil)
		o.fails(err, "has lost the cluster's data")
	})
}
