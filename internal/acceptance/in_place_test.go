//go:build linux

package acceptance

import (
	"encoding/base64"
	"os"
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab"
)

// c1 is live, and w1 installed.
func TestAccInPlace(t *testing.T) {
	s := newScenario(t, "terraform", lab.Machines("c1", "w1"))
	s.serve()
	s.use("in_place.tf")
	s.use("in_place_override.tf")
	nodes, settings, w1 := []string{"c1", "w1"}, &settingsConfig{}, s.Nodes["w1"]
	s.Settings, w1.EnableInstall, w1.PersistSize = settings, nil, "20GiB"
	s.bringUp()
	s.shows("serviceaccount/default", "get", "serviceaccount", "default", "-o", "name")

	untouched := s.untouched(nodes...)
	etcd := s.on("c1", "pgrep -x etcd")
	const backlog, ttl = "cat /proc/sys/net/core/somaxconn", "cat /proc/sys/net/ipv4/ip_default_ttl"
	firstBacklog := s.on("c1", backlog)
	s.must(os.WriteFile(s.path("old-key"), []byte(s.Rack.SSHPrivateKey), 0o600))
	for _, name := range nodes {
		s.must(s.logInWith("old-key", name))
	}

	inForce := func() {
		s.Helper()
		for name, want := range map[string]string{"c1": "5000", "w1": "6000"} {
			s.equal(name+"'s sysctl", s.on(name, backlog), want)
			s.equal(name+"'s time server", s.on(name, "grep -h NTP= /etc/systemd/timesyncd.conf.d/*"), "NTP="+lab.RouterAddress)
			s.must(s.logInWith("new-key", name))
			if err := s.logInWith("old-key", name); err == nil || !strings.Contains(err.Error(), "Permission denied") {
				s.Errorf("a login to %s with the removed key gave %v", name, err)
			}
			s.create(strings.ReplaceAll(s.read("testdata/puller.yaml"), "NODE", name))
		}
		for _, name := range nodes {
			if _, err := s.try("", "kubectl", "wait", "--timeout=3m", "--for=jsonpath={.status.phase}=Succeeded", "pod/puller-"+name); err != nil {
				s.Fatalf("%v\n%s", err, s.kubectl("describe", "pod/puller-"+name))
			}
			s.kubectl("delete", "pod/puller-"+name)
		}
		s.equal("the declared file's sysctl", s.on("c1", ttl), "77")
		s.equal("proxies in the control plane", s.on("c1", "grep -il _proxy /etc/kubernetes/manifests/* || true"), "")
		s.planIsEmpty()
	}

	s.stage("one apply changes every setting, and the provider's own key", func() {
		s.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "new-key")
		s.run("ssh-add", "new-key")
		s.Cluster.SSHAuthorizedKeys = []string{s.read(s.path("new-key.pub"))}
		s.Cluster.Mirrors.Registries["mirrored.test"] = "https://" + lab.PrivateRegistry
		*settings = settingsConfig{
			CABundle: s.Rack.RegistryCertificate, NTPServers: []string{lab.RouterAddress}, RegistryLogins: []string{lab.PrivateRegistry},
			Proxy:   &proxyConfig{URL: "http://" + lab.ProxyAddress, NoProxy: []string{lab.OperatorAddress}},
			Sysctls: map[string]string{"net.core.somaxconn": "5000"}, WorkerSysctls: map[string]string{"net.core.somaxconn": "6000"},
			// A container machine cannot load one.
			KernelModules: []string{s.on("c1", "ls /sys/module | grep -xm1 '[a-z][a-z_]*'")},
		}
		s.Nodes["c1"].Files = map[string]file{"/etc/sysctl.d/50-site.conf": {Content: "net.ipv4.ip_default_ttl = 77\n"}}
		s.RegistryCredentials = map[string]login{lab.PrivateRegistry: {Username: lab.RegistryUsername, Password: "an earlier password"}}
		s.mentions(s.apply(), "in place", "no drain")
	})

	places := map[string]string{}
	s.stage("a changed password is sent, and stays in a run that lacks it", func() {
		s.RegistryCredentials[lab.PrivateRegistry] = login{Username: lab.RegistryUsername, Password: s.Rack.RegistryPassword}
		places["the plan's output"] = s.succeed("plan", "-out=password.tfplan")
		s.mentions(places["the plan's output"], "other registry logins")
		places["the plan"], places["the apply's output"] = unzip(t, s.path("password.tfplan")), s.succeed("apply", "password.tfplan")
		s.RegistryCredentials = nil
		s.on("w1", "echo 9 >/proc/sys/net/core/somaxconn")
		s.mentions(s.apply(), "the sysctl net.core.somaxconn")
		inForce()
	})

	s.stage("nothing was reset or drained", func() {
		untouched()
		s.equal("etcd's process", s.on("c1", "pgrep -x etcd"), etcd)
		if strings.Contains(s.read(s.path("terraform.log")), "w1: drain") || strings.Contains(s.read(s.path("terraform.log")), "c1: drain") {
			s.Error("a node was drained")
		}
	})

	s.stage("the password is in no state or boot data", func() {
		places["the state"], places["the log"] = s.read(s.path("terraform.tfstate")), s.read(s.path("terraform.log"))
		places["the boot entry"] = s.run("curl", "--silent", "--fail", "http://"+lab.OperatorAddress+":8080/ignition?mac="+s.machine("c1").MAC())
		places["the record"] = s.on("w1", "cat /persist/record.json")
		s.mentions(places["the boot entry"], strings.Fields(s.Cluster.SSHAuthorizedKeys[0])[1], lab.ProxyAddress)
		auth := base64.StdEncoding.EncodeToString([]byte(lab.RegistryUsername + ":" + s.Rack.RegistryPassword))
		for where, content := range places {
			for _, form := range append(encodings(s.Rack.RegistryPassword), auth) {
				if strings.Contains(content, form) {
					s.Errorf("the password is in %s", where)
				}
			}
		}
	})

	s.stage("all is in force after a blackout", func() {
		before := map[string]identity{"c1": s.mark("c1"), "w1": s.mark("w1")}
		for _, name := range nodes {
			s.on(name, "echo "+firstBacklog+" >/proc/sys/net/core/somaxconn; echo 64 >/proc/sys/net/ipv4/ip_default_ttl")
		}
		s.do(lab.CutPower, nodes...)
		s.do(lab.RestorePower, nodes...)
		for name, id := range before {
			s.rejoins(name, id)
		}
		inForce()
	})

	s.stage("what the kernel refuses is named, and what is dropped is undone", func() {
		untouched := s.untouched(nodes...)
		settings.Sysctls["net.core.absent"], settings.KernelModules = "1", []string{"absent_module"}
		s.mentions(s.applyErrors(), "net.core.absent", "absent_module")
		*settings = settingsConfig{}
		s.apply()
		for _, name := range nodes {
			s.equal(name+"'s sysctl", s.on(name, backlog), firstBacklog)
			s.equal("what is left on "+name, s.on(name, `grep -h auth /etc/containerd/config.toml || true; find /etc -name 'liveboot-*.pem' -o -name proxy.env`), "")
		}
		untouched()
	})
}

// logInWith offers a machine one key file of the workspace, and no other.
func (s *machineBench) logInWith(key, name string) error {
	_, err := s.try("", "ssh", "-F", "none", "-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null", "-o", "BatchMode=yes",
		"-o", "IdentityAgent=none", "-o", "IdentitiesOnly=yes", "-i", key, "core@"+s.machine(name).Address(), "true")
	return err
}
