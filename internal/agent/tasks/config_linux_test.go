package tasks

import (
	"errors"
	"net/netip"
	"os/exec"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/kubeadm"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func TestTheConfigurationIsReadForInitAndForJoin(t *testing.T) {
	const ours = "--ignore-preflight-errors=Swap,DirAvailable--etc-kubernetes-manifests"
	const patch = `{"nodeRegistration": {"ignorePreflightErrors": ["Swap"]}, "patches": {"directory": "/etc/a: b\n---\nc"}}`
	for address, url := range map[string]string{"192.0.2.11": "https://192.0.2.11:8443", "2001:db8::": "https://[2001:db8::]:8443"} {
		n := kubeadm.Node{
			Cluster: spec.Cluster{
				Endpoint:       spec.Endpoint{Host: "k8s.example.com", Port: 8443},
				KubeadmPatches: []spec.Patch{{Kind: spec.InitConfiguration, JSON: patch}, {Kind: spec.JoinConfiguration, JSON: patch}},
			},
			Member: spec.Member{Name: "007", Role: spec.Controller}, IP: netip.MustParseAddr(address), EtcdHasData: true,
		}
		parse := func(text []byte, err error) config {
			c, unread := parseConfig(string(text))
			if err := errors.Join(err, unread); err != nil {
				t.Fatal(err)
			}
			if c.waiving() != ours || c.Patches.Directory != "/etc/a: b\n---\nc" {
				t.Errorf("got %+v from:\n%s", c, text)
			}
			return c
		}
		discovery := kubeadm.Discovery{APIServer: "192.0.2.12:6443", Token: "token", CAHash: "hash"}
		if c := parse(kubeadm.InitConfig(n)); c.url(c.apiPort()) != url || c.ControlPlane != nil || !c.guardsEtcd() {
			t.Errorf("init: %+v", c)
		}
		if c := parse(kubeadm.JoinConfig(n, discovery)); c.url(c.apiPort()) != url || c.ControlPlane == nil {
			t.Errorf("a controller's join: %+v", c)
		}
		n.Member.Role = spec.Worker
		if c := parse(kubeadm.JoinConfig(n, discovery)); c.ControlPlane != nil {
			t.Errorf("a worker's join: %+v", c)
		}
	}
}

func TestAllIsWaivedAlone(t *testing.T) {
	for declared, want := range map[string]string{"[]": "A,B", "[Swap, SystemAll]": "Swap,SystemAll,A,B", "[all]": "all", "[Swap, ALL]": "all"} {
		c, err := parseConfig("nodeRegistration: {ignorePreflightErrors: " + declared + "}")
		if got := c.waiving("A", "B"); err != nil || got != "--ignore-preflight-errors="+want {
			t.Errorf("%s: %s, %v", declared, got, err)
		}
	}
}

func TestACommandThatTheWatchEndsHasFailed(t *testing.T) {
	cmd := exec.Command("bash", "-c", "trap 'exit 0' TERM; echo; while sleep 0.05; do :; done")
	out, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	objection := errors.New("the kubelet is down")
	err = supervise(cmd, func() error {
		_, _ = out.Read(make([]byte, 1))
		return objection
	})
	if !errors.Is(err, objection) || !cmd.ProcessState.Success() {
		t.Errorf("got %v, and the command's %v", err, cmd.ProcessState)
	}
}
