package lifecycle

import (
	"bytes"
	"context"
	"crypto/sha256"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"filippo.io/age"

	"github.com/liveboot/terraform-provider-liveboot/internal/backup"
	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
	"github.com/liveboot/terraform-provider-liveboot/internal/persist"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

const nextVersion = "1.35.0"

func (r *rack) upgrade(s *server) error {
	if !r.hasQuorum() {
		return errNoAnswer
	}
	if !s.disk.hasSnapshot {
		r.t.Errorf("%s is upgraded without a snapshot", s.Name)
	}
	r.pause(s)
	s.disk.controlPlane, r.version, s.disk.etcd = s.disk.record.Upgrade, s.disk.record.Upgrade, etcdOf(s.disk.record.Cluster)
	return nil
}

func (l modelLogin) StartTimers(context.Context) error { return l.read(func() {}) }

func (l modelLogin) Borrow(context.Context, string, string, string, string) error {
	return l.write(func() {})
}

func (l modelLogin) SnapshotBeforeUpgrade(context.Context) error {
	return l.write(func() { l.s.disk.hasSnapshot = true })
}

func (l modelLogin) WriteStream(context.Context, string, fs.FileMode, io.Reader, int64) error {
	return l.write(func() {})
}

func (l modelLogin) RenewCertificates(context.Context) error {
	return l.write(func() {
		c := &l.s.disk.certificates
		if c.Kubelet.EndsWithin(0) {
			c.Kubelet, l.os.registered = aYear(), false
		} else if c.ControlPlane.EndsWithin(2 * renewalWindow) {
			l.p.pause(l.s)
		}
		c.ControlPlane = aYear()
	})
}

func (a modelAPI) Describe(context.Context) (d kube.Description, err error) {
	err = a.call(a.login.p.read, func(r *rack) error { d.Version = "v" + r.version; return nil })
	return d, err
}

func (e modelEtcd) Snapshot(context.Context) (io.Reader, int64, error) {
	sum := sha256.Sum256(nil)
	return bytes.NewReader(sum[:]), sha256.Size, nil
}

func upgradeOperation(o *operator) (func() error, func()) {
	o.must(o.apply())
	o.cluster.KubernetesVersion = nextVersion
	return o.apply, o.isUpgraded
}

// upgradeOffOperation has a worker that can be given nothing before its boot.
func upgradeOffOperation(o *operator) (func() error, func()) {
	run, check := upgradeOperation(o)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.stop(o.servers["w1"])
	o.servers["w1"].on = false
	return run, check
}

func (o *operator) isUpgraded() {
	o.t.Helper()
	o.isWhole()
	for name, n := range o.nodes {
		if !runs(*n, nextVersion) || n.ControlPlane && o.servers[name].disk.controlPlane != nextVersion {
			o.t.Errorf("%s has the kubelet %s and the control plane %q", name, n.KubeletVersion, o.servers[name].disk.controlPlane)
		}
	}
}

func (o *operator) age(days int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, s := range o.servers {
		for _, v := range []*persist.Validity{&s.disk.certificates.Kubelet, &s.disk.certificates.ControlPlane} {
			if !v.Until.IsZero() {
				v.From, v.Until = v.From.AddDate(0, 0, -days), v.Until.AddDate(0, 0, -days)
			}
		}
	}
}

func expiryOperation(o *operator) (func() error, func()) {
	o.must(o.apply())
	before := o.identities()
	o.age(400)
	return o.apply, func() {
		if o.isWhole(); o.identities() != before {
			o.t.Errorf("the nodes were\n%s\nand are\n%s", before, o.identities())
		}
	}
}

// backUp leaves the cluster with restore_from set, and not yet applied.
func (o *operator) backUp() {
	key, err := age.GenerateX25519Identity()
	o.must(err)
	o.backupKeys, o.cluster.RestoreFrom = backup.Identities{key}, filepath.Join(o.t.TempDir(), "backup.age")
	r := o.start()
	_, err = r.Backup(r.ctx, o.cluster, o.cluster.RestoreFrom, backup.Recipients{key.Recipient()})
	o.must(err)
}

// loseDisks leaves the Nodes, as the backup has them.
func (o *operator) loseDisks(names ...string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, name := range controllers {
		s := o.servers[name]
		o.stop(s)
		if s.on = false; slices.Contains(names, name) {
			s.disk, s.installed = nil, ""
			o.taint(name)
		}
	}
	o.members, o.inits = nil, 0
}

func (o *operator) permitRestore() error {
	r := o.start()
	return r.PermitRestore(r.ctx, o.cluster)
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
	simulate(t, 0, func(o *operator) {
		o.must(o.apply())
		o.backUp()
		o.loseDisks("c1", "c3")
		o.must(o.permitRestore())
		o.must(o.applyPlan([]string{"c1", "c3"}))
		o.must(o.apply())
		o.isWhole()
	})
}

func TestCertificatesAreRenewedFromThirtyDaysBefore(t *testing.T) {
	eachSeed(t, 3, func(o *operator) {
		o.must(o.apply())
		o.age(333)
		o.isWhole()
		o.age(4)
		resets := o.servers["c1"].resets
		if planned := o.plan(); !slices.Equal(planned, everyone) {
			o.t.Errorf("the plan renews %v", planned)
		}
		o.must(o.apply())
		if o.isWhole(); o.servers["c1"].resets != resets {
			o.t.Error("a renewal reset a machine")
		}
	})
}

func TestAnUpgradeGoesOnAfterABlackoutAtAnyChange(t *testing.T) {
	eachSeed(t, 12, func(o *operator) {
		run, check := upgradeOperation(o)
		o.killAfter = 1 + o.random.IntN(70)
		_ = run()
		o.mu.Lock()
		for _, s := range o.servers {
			o.stop(s)
		}
		for _, s := range o.servers {
			o.restart(s, !s.Install)
		}
		o.mu.Unlock()
		time.Sleep(time.Minute)
		o.finish(run)
		check()
	})
}

func TestAnUpgradeThatHasBegunIsNotTakenBack(t *testing.T) {
	simulate(t, 1, func(o *operator) {
		old := o.cluster.KubernetesVersion
		run, _ := upgradeOperation(o)
		o.killAt = "c1: install the extensions"
		_ = o.applyPlan([]string{"c1"})
		o.cluster.KubernetesVersion = old
		o.fails(run(), "an older minor version")
	})
}

func TestNoWorkerIsUpgradedBeforeEveryController(t *testing.T) {
	simulate(t, 0, func(o *operator) {
		upgradeOperation(o)
		o.must(o.applyPlan([]string{"c1"}))
		o.fails(o.applyPlan(workers), "is still at Kubernetes v1.34.3")
	})
}

func TestARunStopsAtItsFirstFailureWhateverTheLimit(t *testing.T) {
	simulate(t, 1, func(o *operator) {
		o.cluster.MaxUnavailable = 2
		o.must(o.apply())
		for _, name := range workers {
			o.servers[name].KernelArgs = []string{"fatal"}
		}
		o.fails(o.apply(), "no other node is taken out of service")
		if up := strings.Count(o.summary(workers...), "serving"); up != 1 {
			o.t.Errorf("%d workers are up", up)
		}
	})
}

func TestAnEditInTheRunThatRepairsCertificatesStillRolls(t *testing.T) {
	eachSeed(t, 12, func(o *operator) {
		run, check := expiryOperation(o)
		o.cluster.KubeadmPatches = []spec.Patch{{Kind: spec.ClusterConfiguration, JSON: `{"etcd":{"local":{"imageTag":"a"}}}`}}
		o.must(run())
		check()
	})
}
