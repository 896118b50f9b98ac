//go:build linux

package acceptance

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/flatcar"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/inventory"
	"github.com/liveboot/terraform-provider-liveboot/internal/lab"
	"github.com/liveboot/terraform-provider-liveboot/internal/lab/image"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func TestAccImportAfterLosingState(t *testing.T) {
	s := newScenario(t, "terraform", lab.Machines("c1", "w1"))
	for _, n := range s.Nodes {
		n.Timeout = ""
		n.Files, n.Labels = map[string]file{"/etc/app.conf": {Content: "declared"}}, map[string]string{"rack": "a"}
	}
	s.bringUp()
	s.plantSecret()

	// The cluster writes to its partitions all the time, but to none of these.
	const written = "find /persist/{record.json,ssh,declared,installed,extensions} /etc/kubernetes -printf '%p %C@\\n' | sort"
	files := s.on("c1", written) + s.on("w1", written)
	untouched := s.untouched("c1", "w1")
	forget := func() {
		s.run("rm", "-rf", "terraform.tfstate", "terraform.tfstate.backup", ".liveboot", "import.tf")
	}

	s.stage("an apply wipes nothing, and points to import", func() {
		forget()
		s.mentions(s.applyFails(), "running as node c1 of another cluster", "terraform import")
	})
	s.stage("a query finds them", func() {
		forget()
		s.use("all.tfquery.hcl")
		s.mentions(s.succeed("query"), "address=10.77.0.11 lab", "address=10.77.0.12 w1")
		s.must(os.Remove(s.path("all.tfquery.hcl")))
	})
	s.stage("by import blocks", func() {
		forget()
		s.use("import.tf")
		// The one addition is the configuration's terraform_data.
		s.mentions(s.apply(), "3 imported, 1 added, 0 changed, 0 destroyed", "is trusted from now on")
		s.planIsEmpty()
	})
	s.stage("by command, under OpenTofu", func() {
		forget()
		s.cli = "tofu"
		s.run("rm", "-r", ".terraform", ".terraform.lock.hcl")
		s.run(s.cli, "init")
		s.apply("-target=terraform_data.veil")
		s.succeed("import", "liveboot_cluster.main", s.machine("c1").Hostname())
		for name, n := range s.Nodes {
			s.succeed("import", resourceOf(name), n.Address)
		}
		s.planIsEmpty()
	})
	untouched()
	s.equal("the nodes' files", s.on("c1", written)+s.on("w1", written), files)

	s.stage("an imported node can be replaced", func() { s.taintReimages("w1", "set reset 1", s.mark("w1"), "c1") })
}

func TestAccImportMadeByHand(t *testing.T) {
	rack := lab.Machines("c1", "c2", "w1", "w2")
	rack[0].Alias, rack[1].Alias = "api.rack.test", "api.rack.test"
	s := newScenario(t, "terraform", rack)
	s.serve()
	s.Cluster.Endpoint, s.ImportUser = "api.rack.test", "admin"
	all := []string{"w1", "w2", "c1", "c2"}
	isIntact := func() {
		s.Helper()
		s.secretSurvives()
		s.shows("1", "get", "deployment", "web", "-o", "jsonpath={.status.availableReplicas}")
	}

	s.stage("a cluster is made by hand", func() {
		s.makeByHand(rack)
		s.installNetwork()
		s.plantSecret()
		s.create(s.read("testdata/web.yaml"))
		isIntact()
		s.on("w1", "rm /home/core/.ssh/authorized_keys")
	})

	s.stage("it is not touched without an import, and only observed with one", func() {
		untouched := s.untouched(all...)
		s.mentions(s.applyFails(), "a cluster that liveboot did not make", "terraform import")
		s.run(s.cli, "state", "rm", "liveboot_cluster.main")
		s.use("import.tf")
		s.Nodes["w2"].Files = map[string]file{"/etc/app.conf": {Content: "declared"}}
		s.mentions(s.apply(), "5 imported", "w2 is only observed")
		s.must(os.Remove(s.path("import.tf")))
		s.equal("w1's status", s.attribute("w1", "status"), "observed")
		s.equal("declared files", s.on("w2", "find /etc -name app.conf"), "")
		s.planIsEmpty()

		s.taint("w1")
		s.mentions(s.applyFails(), "Converting it erases a disk", "allow_wipe")
		untouched()
	})

	for _, name := range all {
		s.stage(name+" is converted", func() {
			s.Nodes[name].AllowWipe = true
			if name != "w1" {
				s.taint(name)
			}
			s.apply()
			s.equal("the status", s.attribute(name, "status"), "in-sync")
			s.mentions(s.on(name, "findmnt -no LABEL,TARGET /persist"), "/persist")
			isIntact()
		})
	}
	s.mentions(s.voters("c1"), " c1 c2")
	s.planIsEmpty()
}

// makeByHand boots the machines with nothing of liveboot's, and runs stock kubeadm.
func (s *scenario) makeByHand(rack []lab.Machine) {
	s.Helper()
	store := inventory.New(s.ServerDir())
	for _, m := range rack {
		keys := fmt.Sprintf(`"sshAuthorizedKeys": [%q]`, s.Rack.SSHPublicKey)
		s.must(store.Put(s.Context(), inventory.Entry{
			MAC: spec.MAC(m.MAC()), ClusterID: "none", Name: m.Name, KernelArgs: []string{"flatcar.first_boot=1"},
			Release: flatcar.Release{
				Channel: "stable", Version: image.OSVersion, Architecture: "amd64", Mirror: s.Cluster.Mirrors.OS, SigningKey: s.Cluster.OSSigningKey,
			},
			Ignition: []byte(strings.NewReplacer(`"KEYS": 0`, keys, "NAME", m.Name).Replace(s.read("testdata/by-hand.ign"))),
		}))
		s.ipmitool(m.Name, "chassis", "bootdev", "pxe")
		s.ipmitool(m.Name, "power", "on")
	}
	for _, m := range rack {
		s.awaitSSH(m.Name)
		s.must(store.Withdraw(s.Context(), spec.MAC(m.MAC()), ""))
		s.on(m.Name, "set -- "+m.Disks[0].ByID()+" "+image.KubernetesVersion+"\n"+s.read("testdata/by-hand.sh"))
	}

	config := strings.NewReplacer("@KUBERNETES@", image.KubernetesVersion).Replace(s.read("testdata/by-hand.yaml"))
	s.on("c1", "cat >/root/kubeadm.yaml <<EOF\n"+config+"EOF\nkubeadm init --config /root/kubeadm.yaml"+anyCgroups)
	join := s.on("c1", "kubeadm token create --print-join-command") + anyCgroups
	key := s.on("c1", "kubeadm init phase upload-certs --upload-certs --config /root/kubeadm.yaml | tail -n 1")
	s.on("c2", join+" --control-plane --certificate-key "+key)
	s.on("w1", join)
	s.on("w2", join)
}
