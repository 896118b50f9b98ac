//go:build linux

package acceptance

import (
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab"
)

func TestAccLiveFailures(t *testing.T) {
	s := newScenario(t, "terraform", lab.Machines("c1", "good", "locked", "deaf", "taken"))
	s.serve()
	s.OtherLogins = map[string]login{"other": {Username: lab.BMCUsername, Password: "wrong"}}
	s.Nodes["locked"].BMC.Credentials = "other"
	s.do(lab.BreakNetboot, "deaf")
	s.Nodes["deaf"].Timeout = "30s"
	s.onDisk("taken", 0, makeForeignFilesystem)

	s.stage("each fault names its machine, its stage and the remedy", func() {
		checks := []func(){s.untouched("locked"), s.unchanged("locked", 0), s.unchanged("deaf", 0), s.unchanged("taken", 0)}
		output := s.applyFails()
		s.mentions(output,
			`worker locked (10.77.0.13, 52:54:00:77:ab:03) failed at the stage "log in to the BMC"`, "login refused", "password",
			`worker deaf (10.77.0.14, 52:54:00:77:ab:04) failed at the stage "wait for the boot"`, "never asked for a boot file", "boot_mode",
			`worker taken (10.77.0.15, 52:54:00:77:ab:05) failed at the stage "claim the persistent partition"`, `labelled "photos"`, "allow_wipe = true")
		for _, check := range checks {
			check()
		}
		s.installNetwork()
		s.equal("Nodes", s.kubectl("get", "nodes", "-o", "name"), "node/c1\nnode/good")
	})

	s.stage("the next apply completes", func() {
		untouched := s.untouched("c1", "good")
		s.OtherLogins["other"] = login{Username: lab.BMCUsername, Password: s.Rack.BMCPassword}
		s.do(lab.MendNetboot, "deaf")
		s.Nodes["deaf"].Timeout = "6m"
		s.Nodes["taken"].AllowWipe = true
		s.bringUp()
		s.equal("Nodes", s.kubectl("get", "nodes", "-o", "name"), "node/c1\nnode/deaf\nnode/good\nnode/locked\nnode/taken")
		untouched()
		s.planIsEmpty()
	})

	s.stage("consent does not reach a reboot or a taint", func() {
		s.plantSecret()
		s.taintReimages("taken", "set reset 1", s.mark("taken"), "c1")
		before := s.mark("taken")
		s.ipmitool("taken", "power", "reset")
		s.isReimaged("taken", before)
	})

	s.stage("a damaged partition stops the kubelet, and is not formatted", func() {
		s.do(lab.CutPower, "good")
		s.onDisk("good", 0, `dd if=/dev/zero of="$1" bs=1M seek=16384 count=16 conv=notrunc status=none`)
		unchanged := s.unchanged("good", 0)
		s.do(lab.RestorePower, "good")
		s.awaitSSH("good")
		s.equal("kubelets", s.on("good", "pgrep -c kubelet || true"), "0")
		s.taint("good")
		s.mentions(s.applyFails(), `worker good`, "e2fsck", "allow_wipe")
		unchanged()
	})

	s.stage("with consent it joins afresh, under a new host key", func() {
		old := s.node("good")
		s.Nodes["good"].AllowWipe = true
		s.apply()
		if s.node("good").UID == old.UID {
			s.Error("the stale Node was kept")
		}
		s.mentions(s.on("good", "cat /etc/ssh/ssh_host_ed25519_key.pub"), s.attribute("good", "ssh_host_key"))
		s.planIsEmpty()
	})
}

func TestAccLiveStuck(t *testing.T) {
	s := newScenario(t, "terraform", lab.Machines("c1", "shut", "broken", "good"))
	s.serve()
	for _, node := range s.Nodes {
		// The default of 45 minutes.
		node.Timeout = ""
	}
	s.Nodes["shut"].KernelArgs = []string{"systemd.mask=sshd.socket"}
	s.Nodes["broken"].Files = map[string]file{"/etc/sysconfig/kubelet": {Content: "KUBELET_EXTRA_ARGS=--coffee\n"}}

	s.stage("a machine that refuses SSH, and one whose kubelet fails, say so", func() {
		s.mentions(s.applyFails(),
			"worker shut", "the machine is up, and nothing has changed", "connection refused",
			"worker broken", "unknown flag: --coffee", "the kubelet does not stay up")
	})

	s.stage("the next apply completes", func() {
		s.Nodes["shut"].KernelArgs, s.Nodes["broken"].Files = nil, nil
		s.bringUp()
	})

	s.stage("so does a node that comes back from a reboot without containerd", func() {
		s.Nodes["good"].KernelArgs = []string{"systemd.mask=containerd.service"}
		s.mentions(s.applyFails(), "worker good", "wait for the Node", "containerd.service does not stay up", "masked")
	})
}
