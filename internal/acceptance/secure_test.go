//go:build linux

package acceptance

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"filippo.io/age"

	"github.com/liveboot/terraform-provider-liveboot/internal/keyring"
	"github.com/liveboot/terraform-provider-liveboot/internal/lab"
)

// plantedWord is in the planted Secret, and in nothing else.
const plantedWord = "only-in-a-secret"

func TestAccSecure(t *testing.T) {
	s := newHAScenario(t, "c1", "c2", "c3", "w1")
	s.serve()
	identity, err := age.GenerateX25519Identity()
	s.must(err)
	s.use("backup.tf")
	s.use("secrets_key_override.tf")
	s.Env = append(s.Env, "TF_VAR_recipient="+identity.Recipient().String(), "LIVEBOOT_BACKUP_IDENTITY="+identity.String())
	var firstKey string

	s.stage("a new cluster encrypts Secrets, and audits them without their content", func() {
		s.bringUp()
		s.plantSecret()
		firstKey = s.secretIsEncrypted(threeControllers...)
		var log string
		for _, name := range threeControllers {
			log += s.on(name, "cat /persist/audit/*.log")
		}
		if !strings.Contains(log, `"name":"keepsake"`) || strings.Contains(log, plantedWord) || strings.Contains(log, "a2VwdA==") {
			s.Error("the audit log lacks the Secret's name, or has its content")
		}
		s.planIsEmpty()
	})

	s.stage("kubelets have verified certificates, a reserve and time to shut down", func() { checkKubeletDefaults(s, "c1", "w1") })

	s.stage("a rotation restarts nothing, and fails no read", func() {
		untouched, servers := s.untouched(threeControllers...), s.apiServers()
		stop := s.readSecrets()
		s.Cluster.SecretsKeyVersion = 1
		s.apply()
		stop()
		untouched()
		s.equal("the API servers", s.apiServers(), servers)
		if key := s.secretIsEncrypted(threeControllers...); key == firstKey {
			s.Errorf("the key is still %s", key)
		}
		s.equal("what a snapshot has under the first key", s.on("c2", "grep -c "+firstKey+" /persist/now.db || true"), "0")
		s.planIsEmpty()
		s.keysAreNotIn("terraform.tfstate", "terraform.log")
	})

	s.stage("after a restore it is read back", func() {
		s.apply("-invoke=action.liveboot_backup.now")
		s.do(lab.CutPower, threeControllers...)
		for _, name := range threeControllers {
			s.onDisk(name, 0, `fallocate --punch-hole --length 64G "$1"`)
		}
		s.taint(threeControllers...)
		s.Cluster.RestoreFrom = "by-action.age"
		s.apply()
		s.secretSurvives()
		s.secretIsEncrypted(threeControllers...)
		s.planIsEmpty()
	})
}

func TestAccInPlaceControlPlane(t *testing.T) {
	s := newHAScenario(t, threeControllers...)
	s.serve()
	const policy = "/etc/kubernetes/liveboot/audit-policy.yaml"
	declarePolicy := func(level string) {
		for _, n := range s.Nodes {
			n.Files = map[string]file{policy: {Content: `{"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [{"level": "` + level + `"}]}`}}
		}
	}
	allServe := func() {
		s.Helper()
		for _, name := range threeControllers {
			s.equal(name+"'s API server", s.kubectl("--server", "https://"+s.machine(name).Address()+":6443", "get", "--raw", "/readyz"), "ok")
		}
	}
	s.stage("a cluster is made", func() { s.bringUp() })

	s.stage("a mistyped flag leaves all three API servers running", func() {
		sound, began := s.Cluster.KubeadmPatches, time.Now()
		s.Cluster.KubeadmPatches = append(slices.Clone(sound), "kind: ClusterConfiguration\napiServer: {extraArgs: [{name: event-tll, value: 2h}]}")
		s.mentions(s.applyErrors(), "unknown flag: --event-tll", "was rolled back", "no other node is taken out of service")
		s.Logf("the apply failed after %s", time.Since(began).Round(time.Second))
		allServe()
		s.Cluster.KubeadmPatches = sound
		s.apply()
		allServe()
		s.planIsEmpty()
	})

	s.stage("a file that the API server cannot use is taken back", func() {
		declarePolicy("Everything")
		s.mentions(s.applyErrors(), "audit policy", "was rolled back")
		allServe()
	})

	s.stage("one that it can use restarts each", func() {
		servers := strings.Fields(s.apiServers())
		declarePolicy("None")
		s.apply()
		allServe()
		if now := strings.Fields(s.apiServers()); len(now) != 3 || slices.ContainsFunc(now, func(id string) bool { return slices.Contains(servers, id) }) {
			s.Errorf("the API servers were %v, and are %v", servers, now)
		}
		s.plantSecret()
		for _, name := range threeControllers {
			s.equal("what "+name+" has audited", s.on(name, "grep -c keepsake /persist/audit/audit.log || true"), "0")
		}
		s.planIsEmpty()
	})
}

// apiServers tells each one's process from any other.
func (s *clusterBench) apiServers() (ids string) {
	s.Helper()
	for _, name := range threeControllers {
		ids += " " + name + "/" + s.on(name, "pgrep --full '^kube-apiserver '")
	}
	return ids
}

// secretIsEncrypted looks for the planted one in all of etcd's files and in a new snapshot, and returns the name of its key.
func (s *clusterBench) secretIsEncrypted(controllers ...string) (key string) {
	s.Helper()
	for _, name := range controllers {
		s.on(name, etcdctl+"snapshot save /persist/now.db >/dev/null; grep -q keepsake /persist/now.db")
		// etcd deletes its old logs within half a minute, and other files as they are being searched.
		s.equal(name+"'s files with the Secret", s.on(name, `for _ in {1..20}; do
			found=$(grep -rls `+plantedWord+` /var/lib/etcd /persist/now.db || true)
			if [[ $found ]]; then sleep 2; else break; fi
		done; echo "$found"`), "")
	}
	return s.on(controllers[0], etcdctl+"get /registry/secrets/default/keepsake --print-value-only | grep -ao '^k8s:enc:secretbox:v1:[^:]*:'")
}

func (s *clusterBench) keysAreNotIn(files ...string) {
	s.Helper()
	ring, err := keyring.Parse([]byte(s.on("c1", "cat "+keyring.Path)))
	s.must(err)
	for _, name := range files {
		if text := s.read(s.path(name)); slices.ContainsFunc(ring.Keys, func(k keyring.Key) bool { return strings.Contains(text, k.Secret) }) {
			s.Errorf("%s has a key", name)
		}
	}
	s.equal("w1's copy", s.on("w1", "ls "+keyring.Path+" 2>/dev/null || true"), "")
}

// readSecrets returns the check that every API server has read and written them all along.
func (s *clusterBench) readSecrets() (stop func()) {
	s.Helper()
	s.use("read-secret.sh")
	var output strings.Builder
	reader := s.Command(s.Context(), "bash", append([]string{"read-secret.sh"}, s.Cluster.ControllerAddresses...)...)
	reader.Stdout = &output
	s.must(reader.Start())
	return func() {
		s.Helper()
		s.must(os.WriteFile(s.path("enough"), nil, 0o600))
		s.must(reader.Wait())
		reads := strings.Count(output.String(), "read\n")
		if s.Logf("%d reads", reads); reads == 0 || strings.Contains(output.String(), "failed") {
			s.Errorf("the reader says:\n%s", &output)
		}
	}
}
