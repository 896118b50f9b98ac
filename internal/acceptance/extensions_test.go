//go:build linux

package acceptance

import (
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab"
)

func TestAccExtensionOfOneNode(t *testing.T) {
	s := newScenario(t, "terraform", lab.Machines("c1", "w1"))
	s.use("newer_override.tf")
	s.serve()
	s.Nodes["w1"].Extensions = map[string]string{"greeter": "1.0"}
	moveTo := func(version string) {
		s.Helper()
		untouched := s.untouched("c1", "w1")
		// A real machine keeps a merged image open until it boots. A container machine only unpacks it.
		s.on("w1", "systemd-run --service-type exec --property StandardInput=file:/persist/extensions/greeter/current sleep infinity")
		s.Nodes["w1"].Extensions["greeter"] = version
		s.apply()
		s.greets("w1", version)
		untouched()
	}
	podStarts := func() {
		s.Helper()
		s.mentions(s.on("w1", "cat /opt/greeter/version; touch /opt/stray 2>&1 || true"), "2.0", "Read-only file system")
		s.create(s.sleeper("hello", "first") + "  nodeName: w1\n")
		s.kubectl("wait", "--for=condition=Ready", "--timeout=2m", "pod/hello")
		s.kubectl("delete", "pod/hello")
	}

	s.stage("its service runs there, and nowhere else", func() {
		s.bringUp()
		s.greets("w1", "1.0")
		s.equal("c1's extensions", s.on("c1", "ls /persist/extensions"), "kubernetes")
		s.planIsEmpty()
	})

	s.stage("the kubelet restarts though /opt is read-only and a plugin runs", func() {
		s.on("w1", "echo installed >/opt/cni/bin/of-a-pod")
		moveTo("2.0")
		s.equal("a pod's plugin", s.on("w1", "cat /opt/cni/bin/of-a-pod"), "installed")
		// The plugin waits for its configuration.
		s.on("w1", `systemd-run sh -c 'sleep infinity | CNI_COMMAND=ADD CNI_CONTAINERID=x CNI_NETNS=/none CNI_IFNAME=eth9 CNI_PATH=/none /opt/cni/bin/portmap'
			timeout 20 sh -c 'until pgrep -x portmap; do sleep 0.1; done'`)
		s.on("w1", "systemctl restart kubelet || { journalctl --unit kubelet --lines 20; false; }; pgrep -x portmap")
		podStarts()
	})

	s.stage("its service runs after a reboot", func() {
		before := s.mark("w1")
		s.ipmitool("w1", "power", "reset")
		s.isReimaged("w1", before)
		s.greets("w1", "2.0")
		s.equal("the images that are stored", s.on("w1", "ls /persist/extensions/greeter/*.raw | wc -l"), "1")
		podStarts()
		s.planIsEmpty()
	})

	s.stage("the node is destroyed cleanly after an upgrade", func() {
		moveTo("1.0")
		moveTo("2.0")
		s.succeed("destroy", "-auto-approve")
		s.isRetired("w1", 0)
	})
}

// greets checks that the extension's service runs, as the user that it brings.
func (s *scenario) greets(name, version string) {
	s.Helper()
	s.equal("the greeter", s.on(name, `timeout 30 sh -c 'until systemctl --quiet is-active greeter; do sleep 0.2; done' || journalctl --boot --lines 20 --unit greeter --unit liveboot-persist
		cat /usr/share/greeter-version; stat -c %U /var/lib/greeter/hello 2>&1 || true`), version+"\ngreeter")
}
