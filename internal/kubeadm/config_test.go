package kubeadm

import (
	"flag"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

var update = flag.Bool("update", false, "rewrite the files in testdata")

var testDiscovery = Discovery{APIServer: "192.0.2.12:8443", Token: "abcdef.0123456789abcdef", CAHash: strings.Repeat("a", 64)}

func controller() Node {
	return Node{
		Cluster: spec.Cluster{
			Name: "lab", Endpoint: spec.Endpoint{Host: "k8s.example.com", Port: 8443},
			ControllerAddresses: []string{"192.0.2.12", "c1.example.com"}, KubernetesVersion: "1.34.3", KubeProxy: true,
			PodCIDR: netip.MustParsePrefix(spec.DefaultPodCIDR), ServiceCIDR: netip.MustParsePrefix(spec.DefaultServiceCIDR),
		},
		Member: spec.Member{Name: "c1", Role: spec.Controller, Address: "c1.example.com"},
		IP:     netip.MustParseAddr("192.0.2.11"),
	}
}

func worker() Node {
	n := controller()
	// Unquoted, YAML would take the name for a number and the value for a boolean.
	n.Member = spec.Member{Name: "007", Role: spec.Worker, Address: "192.0.2.21", Taints: []spec.Taint{{Key: "gpu", Value: "yes", Effect: "NoSchedule"}}}
	n.IP = netip.MustParseAddr("192.0.2.21")
	return n
}

// nameless is a worker that joins with bootstrap data.
func nameless() Node {
	return Node{Cluster: controller().Cluster, Member: spec.Member{Role: spec.Worker}}
}

func withoutKubeProxy(n Node) Node {
	n.Cluster.KubeProxy = false
	return n
}

func onIPv6(n Node) Node {
	n.IP, n.Member.Address = netip.MustParseAddr("2001:db8::11"), "2001:db8::11"
	n.Cluster.Endpoint.Host, n.Cluster.ControllerAddresses = "2001:db8::10", []string{"2001:db8::11", "2001:db8::12"}
	n.Cluster.PodCIDR, n.Cluster.ServiceCIDR = netip.MustParsePrefix("fd00:10::/56"), netip.MustParsePrefix("fd00:20::/112")
	return n
}

func with(t *testing.T, n Node, texts ...string) Node {
	t.Helper()
	patches, err := spec.ParsePatches(texts...)
	if err != nil {
		t.Fatal(err)
	}
	n.Cluster.KubeadmPatches = append(n.Cluster.KubeadmPatches, patches...)
	return n
}

func customised(t *testing.T, n Node) Node {
	t.Helper()
	return with(t, withoutKubeProxy(n), read(t, "testdata/patches.yaml"))
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// configurations returns each case under the name of its file in testdata.
func configurations(t *testing.T, version string) map[string]string {
	t.Helper()
	configs := map[string]string{}
	for name, n := range map[string]Node{
		"init": controller(), "init-patched": customised(t, controller()),
		"join-controller": controller(), "join-worker": worker(), "join-patched": customised(t, worker()),
		"init-ipv6": onIPv6(controller()), "join-controller-ipv6": onIPv6(controller()), "join-worker-ipv6": onIPv6(worker()),
		"init-no-kube-proxy": withoutKubeProxy(controller()), "join-nameless": nameless(), "join-controller-with-key": controller(),
	} {
		n.Cluster.KubernetesVersion = version
		discovery := testDiscovery
		if n.IP.Is6() {
			discovery.APIServer = n.Cluster.Endpoint.On("2001:db8::12")
		}
		if strings.HasSuffix(name, "with-key") {
			discovery.CertificateKey = strings.Repeat("b", 64)
		}
		config, err := JoinConfig(n, discovery)
		if strings.HasPrefix(name, "init") {
			config, err = InitConfig(n)
		}
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		configs[name] = string(config)
	}
	return configs
}

func TestWholeConfigurations(t *testing.T) {
	for name, got := range configurations(t, "1.34.3") {
		path := filepath.Join("testdata", name+".golden.yaml")
		if *update {
			if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if diff := cmp.Diff(read(t, path), got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestNoPatchLetsAnEtcdWithDataStartACluster(t *testing.T) {
	const ours = "    - name: initial-cluster-state\n      value: existing\n"
	for patch, want := range map[string]string{
		"dns: {disabled: true}":            "    extraArgs:\n" + ours,
		"etcd: {local: {extraArgs: null}}": "    extraArgs:\n" + ours,
		"etcd: {local: {extraArgs: [{name: log-level, value: warn}], imageTag: 3.6.8-0}}": "      value: warn\n" + ours + "    imageTag: 3.6.8-0\n",
	} {
		plain := with(t, controller(), "kind: ClusterConfiguration\n"+patch)
		n := plain
		n.EtcdHasData = true
		if config, err := InitConfig(n); err != nil || !strings.Contains(string(config), want) {
			t.Errorf("%s: got %v and:\n%s", patch, err, config)
		}
		if Digest(n) != Digest(plain) || EtcdDigest(n) != EtcdDigest(plain) {
			t.Errorf("%s: a digest changed", patch)
		}
	}
}

func TestOurEntriesSurviveAPatchThatRemovesTheirLists(t *testing.T) {
	want, err := InitConfig(controller())
	if err != nil {
		t.Fatal(err)
	}
	got, err := InitConfig(with(t, controller(),
		"kind: InitConfiguration\nnodeRegistration: {kubeletExtraArgs: null, ignorePreflightErrors: []}",
		"kind: ClusterConfiguration\napiServer: {certSANs: null}"))
	if diff := cmp.Diff(string(want), string(got)); err != nil || diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

func TestIncompleteInputIsRefused(t *testing.T) {
	unresolved := controller()
	unresolved.IP = netip.Addr{}
	if _, err := InitConfig(unresolved); err == nil {
		t.Error("a node with no IP address passed")
	}
	if _, err := JoinConfig(worker(), Discovery{APIServer: "a:1", Token: "b"}); err == nil {
		t.Error("a join that could not verify the cluster passed")
	}
	_, err := JoinConfig(with(t, worker(), "kind: JoinConfiguration\nskipPhases: preflight"), testDiscovery)
	if err == nil || !strings.Contains(err.Error(), "skipPhases") || strings.Contains(err.Error(), testDiscovery.Token) {
		t.Errorf("a string in place of a list gave %v", err)
	}
}

func TestDigestsChangeOnlyWithWhatKubeadmWrites(t *testing.T) {
	patch := func(text string) func(*Node) { return func(n *Node) { *n = with(t, *n, text) } }
	for name, tc := range map[string]struct {
		edit func(*Node)
		want string
	}{
		"labels":             {func(n *Node) { n.Member.Labels = map[string]string{"a": "b"} }, ""},
		"taints":             {func(n *Node) { n.Member.Taints = []spec.Taint{{Key: "a"}} }, ""},
		"files":              {func(n *Node) { n.Member.Files = []spec.File{{Path: "/a"}} }, ""},
		"another controller": {func(n *Node) { n.Cluster.ControllerAddresses = append(n.Cluster.ControllerAddresses, "c3") }, ""},
		"IP":                 {func(n *Node) { n.IP = n.IP.Next() }, "worker controller etcd"},
		"endpoint":           {func(n *Node) { n.Cluster.Endpoint.Port++ }, "worker controller"},
		"kubelet":            {patch("kind: KubeletConfiguration\nmaxPods: 9"), "worker controller"},
		"join":               {patch("kind: JoinConfiguration\nnodeRegistration: {imagePullSerial: false}"), "worker controller"},
		"API server":         {patch("kind: ClusterConfiguration\napiServer: {certSANs: [a]}"), "controller"},
		"etcd":               {patch("kind: ClusterConfiguration\netcd: {local: {imageTag: a}}"), "controller etcd"},
		"image repository":   {patch("kind: ClusterConfiguration\nimageRepository: a"), "controller etcd"},
	} {
		w, c := worker(), controller()
		tc.edit(&w)
		tc.edit(&c)
		var changed []string
		if Digest(w) != Digest(worker()) {
			changed = append(changed, "worker")
		}
		if Digest(c) != Digest(controller()) {
			changed = append(changed, "controller")
		}
		if EtcdDigest(c) != EtcdDigest(controller()) {
			changed = append(changed, "etcd")
		}
		if got := strings.Join(changed, " "); got != tc.want {
			t.Errorf("%s changed %q, want %q", name, got, tc.want)
		}
	}
}
