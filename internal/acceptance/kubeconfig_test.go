//go:build linux

package acceptance

import (
	"os"
	"strings"
	"testing"
)

func TestAccSecureKubeconfig(t *testing.T) {
	s := newHAScenario(t, threeControllers...)
	s.bringUp()
	checkKubeconfigs(s)
}

// checkKubeconfigs takes three controllers that are up, and leaves kubeconfig_version at 1.
func checkKubeconfigs(s *scenario) {
	files := []string{"from-state", "from-ephemeral", "from-subcommand"}
	handOut := func() {
		s.Helper()
		s.apply()
		s.must(os.WriteFile(s.path("from-state"), []byte(s.run(s.cli, "output", "-raw", "kubeconfig")), 0o600))
		s.run(os.Getenv("LIVEBOOT_PROVIDER"), "kubeconfig", "--controller", s.machine("c2").Address(), "--user", "ada", "--lifetime", "1h", "from-subcommand")
		for i, user := range []string{"liveboot:terraform-state", "liveboot:terraform", "ada"} {
			s.equal("the user", s.kubectl("--kubeconfig="+files[i], "auth", "whoami", "-o", "jsonpath={.status.userInfo.username}"), user)
			s.mentions(s.kubectl("--kubeconfig="+files[i], "get", "nodes", "-o", "name"), "node/c3")
		}
	}
	server := func(name string) string { return "--server=https://" + s.machine(name).Address() + ":6443" }
	areRevoked := func() {
		s.Helper()
		for _, name := range threeControllers {
			for _, file := range files {
				if _, err := s.tryKubectl("", "--kubeconfig=old-"+file, server(name), "get", "nodes"); err == nil || !strings.Contains(err.Error(), "Forbidden") {
					s.Errorf("%s at %s got %v", file, name, err)
				}
			}
		}
	}

	s.stage("each kind of kubeconfig works, and plans are empty", func() {
		s.use("kubeconfig.tf")
		s.use("stored_kubeconfig.tf")
		handOut()
		s.on("c1", "kubeadm certs renew admin.conf --config /etc/liveboot/kubeadm.yaml")
		for range 3 {
			s.planIsEmpty()
		}
	})

	s.stage("one edit revokes them all, and restarts nothing", func() {
		for _, file := range files {
			s.must(os.WriteFile(s.path("old-"+file), []byte(s.read(s.path(file))), 0o600))
		}
		untouched := s.untouched(threeControllers...)
		s.use("revoke_override.tf")
		s.succeed("plan")
		s.kubectl("--kubeconfig=old-from-state", "get", "nodes")
		handOut()
		areRevoked()
		untouched()
		s.planIsEmpty()
	})

	s.stage("a controller's apply revokes what an older etcd lets in", func() {
		s.kubectl("patch", "clusterrolebinding/liveboot:admins", "--patch", `{"subjects": [{"kind": "Group", "name": "liveboot:admins:0"}]}`)
		s.Nodes["c1"].Labels = map[string]string{"example.com/restored": "yes"}
		// The cluster's resource then sees nothing, as when a restore follows it in one apply.
		s.apply("-refresh=false")
		areRevoked()
		s.planIsEmpty()
	})
}
