//go:build linux

package acceptance

import (
	"fmt"
	"os"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab"
	"github.com/liveboot/terraform-provider-liveboot/internal/lab/image"
)

func TestAccPuppet(t *testing.T) {
	s := newScenario(t, "terraform", lab.Machines("c1", "w1"))
	s.serve()
	s.run("bash", "-c", s.read("testdata/site.sh"), "site.sh", lab.PublicDir+"/site.git")
	s.use("puppet.tf")
	s.Cluster.Extensions = map[string]string{"puppet": image.PuppetVersion}
	s.Cluster.Puppet = &puppetConfig{Repository: "http://" + lab.OperatorAddress + "/public/site.git", Tag: "v1", Values: "greeting: hello"}
	s.Nodes["w1"].PuppetValues = "greeting: howdy"
	greeting := func(name string) string { return s.on(name, "cat /etc/greeting 2>/dev/null || true") }
	onDemand := func() string { return s.apply("-invoke=action.liveboot_puppet.w1") }
	await := func(what, script string) {
		s.eventually(what, func() error {
			_, err := s.tryOn("w1", script)
			return err
		})
	}
	// The run that follows a boot would otherwise cross those of the test.
	awaitBootRun := func() {
		await("the boot's run", `[[ $(systemctl show --property ExecMainExitTimestampMonotonic --value liveboot-puppet.service) != 0 ]]`)
	}

	s.stage("it reports drift, and changes nothing", func() {
		s.bringUp()
		awaitBootRun()
		for name := range s.Nodes {
			s.equal(name+"'s result", s.attribute(name, "puppet_result"), "drifted")
			s.equal(name+"'s greeting", greeting(name), "")
			s.on(name, "systemctl is-active liveboot-puppet.timer")
		}
		s.planIsEmpty()
	})

	s.stage("it enforces when told, and follows a new tag", func() {
		s.Cluster.Puppet.Enforce = true
		s.apply()
		s.equal("w1's result", s.attribute("w1", "puppet_result"), "changed")
		s.equal("the greetings", greeting("c1")+", "+greeting("w1"), "v1 hello c1, v1 howdy w1")
		s.Cluster.Puppet.Tag = "v2"
		s.apply()
		s.equal("w1's greeting", greeting("w1"), "v2 howdy w1")
		s.mentions(onDemand(), "w1: unchanged at v2")
	})

	s.stage("a second run is skipped while one is going", func() {
		s.on("w1", "touch /run/hold; systemctl start --no-block liveboot-puppet.service")
		await("the first run", "test -e /run/held")
		s.mentions(onDemand(), "w1: skipped")
		s.on("w1", "rm /run/hold")
	})

	s.stage("a live reboot converges again, even without git", func() {
		s.must(os.RemoveAll(lab.PublicDir))
		before := s.mark("w1")
		s.ipmitool("w1", "power", "reset")
		s.isReimaged("w1", before)
		awaitBootRun()
		s.equal("w1's greeting", greeting("w1"), "v2 howdy w1")
		s.apply()
		s.equal("w1's result", s.attribute("w1", "puppet_result"), "changed")
	})

	s.stage("it stops when it is removed", func() {
		s.Cluster.Puppet = nil
		s.apply()
		s.equal("w1's result", s.attribute("w1", "puppet_result"), "null")
		_, err := s.tryOn("w1", "systemctl is-active liveboot-puppet.timer || test -L /etc/liveboot/puppet")
		s.mentions(fmt.Sprint(err), "exit status")
	})
}
