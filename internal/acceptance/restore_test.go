//go:build linux

package acceptance

import (
	"os"
	"strings"
	"testing"

	"filippo.io/age"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab"
)

func TestAccRestore(t *testing.T) {
	names := []string{"c1", "c2", "c3", "w1"}
	s := newHAScenario(t, names...)
	s.serve()
	s.Cluster.SnapshotInterval, s.Cluster.SnapshotsKept = "1m", 1
	newKey := func() *age.X25519Identity {
		key, err := age.GenerateX25519Identity()
		s.must(err)
		return key
	}
	key := newKey()
	s.use("backup.tf")
	s.Env = append(s.Env, "TF_VAR_recipient="+key.Recipient().String(), "LIVEBOOT_BACKUP_IDENTITY="+key.String())
	var worker identity

	s.stage("the action and the subcommand each save a backup, and the controllers take snapshots", func() {
		s.bringUp()
		s.plantSecret()
		worker = s.mark("w1")
		s.apply("-invoke=action.liveboot_backup.now")
		s.run(os.Getenv("LIVEBOOT_PROVIDER"), "backup", "--controller", s.machine("c2").Address(), "--recipient", key.Recipient().String(), "by-command.age")
		s.kubectl("create", "configmap", "too-late")
		s.eventually("a snapshot", func() error {
			_, err := s.tryOn("c1", "ls /persist/snapshots/scheduled-*.db")
			return err
		})
		s.equal("snapshots kept", s.on("c1", "systemctl start liveboot-snapshot; sleep 1; systemctl start liveboot-snapshot; ls /persist/snapshots/*.db | wc -l"), "1")
	})

	s.stage("a cluster that lives is not restored", func() {
		s.Cluster.RestoreFrom = "by-action.age"
		s.mentions(s.applyFails(), "This permits a restore", "would start a second cluster")
	})

	s.stage("with every controller's disk erased, a damaged backup or a wrong key touches nothing", func() {
		s.do(lab.CutPower, threeControllers...)
		for _, name := range threeControllers {
			s.onDisk(name, 0, `fallocate --punch-hole --length 64G "$1"`)
		}
		s.taint(threeControllers...)
		untouched := s.untouched(names...)

		s.run("sh", "-ec", "head --bytes -1 by-command.age >damaged.age")
		s.Cluster.RestoreFrom = "damaged.age"
		s.mentions(s.applyFails(), "damaged.age is damaged")

		s.Cluster.RestoreFrom = "by-command.age"
		s.Env = append(s.Env, "LIVEBOOT_BACKUP_IDENTITY="+newKey().String())
		s.mentions(s.applyFails(), "encrypted to another key")
		s.Env = s.Env[:len(s.Env)-1]
		untouched()
	})

	s.stage("the restore brings back the Secret and the worker", func() {
		untouched := s.untouched("w1")
		s.apply()
		untouched()
		s.secretSurvives()
		s.equal("what came after the backup", s.kubectl("get", "configmap", "too-late", "--ignore-not-found"), "")
		s.mentions(s.voters("c1"), " c1 c2 c3")
		s.kubectl("wait", "--for=condition=Ready", "--timeout=5m", "nodes", "--all")
		s.equal("w1", s.identityOf("w1").kept, worker.kept)
		s.create(s.read("testdata/web.yaml"))
		s.shows("w1 Running", "get", "pods", "-l", "app=web", "-o", "jsonpath={.items[0].spec.nodeName} {.items[0].status.phase}")
		s.planIsEmpty()
		if strings.Contains(s.read(s.path("terraform.tfstate"))+s.read(s.path("terraform.log")), key.String()) {
			s.Error("the secret key is in the state or the log")
		}
	})
}
