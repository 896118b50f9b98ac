package kubeadm

import (
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/keyring"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func rendered(t *testing.T, n Node) string {
	t.Helper()
	config, err := InitConfig(n)
	if err != nil {
		t.Fatal(err)
	}
	return string(config)
}

func TestSafeguardsGiveWayToPatches(t *testing.T) {
	for flags, c := range map[string]struct{ has, lacks []string }{
		"[]": {has: []string{keyring.Path, auditPolicyPath}},
		"[{name: encryption_provider_config, value: /own}]": {has: []string{"/own", auditPolicyPath}, lacks: []string{keyring.Path, "automatic-reload"}},
		"[{name: audit-policy-file, value: /own}]":          {has: []string{"/own", keyring.Path}, lacks: []string{"audit-log", "liveboot-audit"}},
		"[{name: audit-log-maxsize, value: '777'}]":         {has: []string{"777", auditPolicyPath}, lacks: []string{`"50"`}},
	} {
		config := rendered(t, with(t, controller(), "kind: ClusterConfiguration\napiServer: {extraArgs: "+flags+"}"))
		for _, text := range c.has {
			if !strings.Contains(config, text) {
				t.Errorf("with %s it lacks %s", flags, text)
			}
		}
		for _, text := range c.lacks {
			if strings.Contains(config, text) {
				t.Errorf("with %s it has %s", flags, text)
			}
		}
	}
}

func TestAnEditOfAFileChangesWhatReadsIt(t *testing.T) {
	n := with(t, controller(), `kind: ClusterConfiguration
apiServer:
  extraArgs: [{name: oidc-ca-file, value: /etc/kubernetes/pki/oidc.crt}, {name: oidc-issuer-url, value: "https://etc/motd"}]
scheduler:
  extraVolumes: [{name: config, hostPath: /etc/scheduler/, mountPath: /config}]`, "kind: InitConfiguration\npatches: {directory: /etc/patches}")
	for path, want := range map[string]struct {
		component    string
		node, member bool
	}{
		"/etc/motd":                       {},
		"/etc/scheduler-notes":            {},
		"/etc/kubernetes/pki/oidc.crt":    {"apiServer", true, false},
		auditPolicyPath:                   {"apiServer", true, false},
		"/etc/scheduler/config.yaml":      {"scheduler", true, false},
		"/etc/patches/kube-scheduler.yml": {"", true, false},
		"/etc/patches/etcd+merge.yaml":    {"", true, true},
	} {
		before, after := n, n
		before.Member.Files, after.Member.Files = []spec.File{{Path: path, Content: "old"}}, []spec.File{{Path: path, Content: "new"}}
		if node, member := Digest(before) != Digest(after), EtcdDigest(before) != EtcdDigest(after); node != want.node || member != want.member {
			t.Errorf("%s changes the node's digest: %t, and etcd's: %t", path, node, member)
		}
		for _, component := range components {
			if changes := before.filesDigest(component) != after.filesDigest(component); changes != (component == want.component) {
				t.Errorf("%s restarts %s: %t", path, component, changes)
			}
		}
		if changes := rendered(t, before) != rendered(t, after); changes != (want.component != "") {
			t.Errorf("%s changes the configuration: %t", path, changes)
		}
	}

	for want, n := range map[bool]Node{true: n, false: controller()} {
		raised := n
		if raised.Member.SecretsVersion++; (Digest(raised) != Digest(n)) != want || EtcdDigest(raised) != EtcdDigest(n) {
			t.Errorf("whether new secret files restart anything should be %t", want)
		}
	}
}

func TestANewCARestartsTheComponentsThatTrustIt(t *testing.T) {
	before, after := controller(), controller()
	after.Cluster.CABundle = "another"
	for _, component := range components {
		if changes := before.filesDigest(component) != after.filesDigest(component); changes != (component == "apiServer" || component == "controllerManager") {
			t.Errorf("it restarts %s: %t", component, changes)
		}
	}
}

func TestAnAPIServerEndsItsWatchesWhenItStops(t *testing.T) {
	for flags, want := range map[string]string{"[]": "10s", "[{name: shutdown-watch-termination-grace-period, value: 25s}]": "25s"} {
		config := rendered(t, with(t, controller(), "kind: ClusterConfiguration\napiServer: {extraArgs: "+flags+"}"))
		if !strings.Contains(config, "name: shutdown-watch-termination-grace-period\n    value: "+want) || strings.Count(config, "shutdown-watch") != 1 {
			t.Errorf("with %s, the period is not just %s:\n%s", flags, want, config)
		}
	}
}
