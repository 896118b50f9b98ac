package kubeadm

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func flagPatch(kind, name, value string) string {
	return "kind: " + kind + "Configuration\nnodeRegistration: {kubeletExtraArgs: [{name: " + name + ", value: '" + value + "'}]}"
}

func kubeletFlags(t *testing.T, config []byte, err error) string {
	t.Helper()
	var lists sharedLists
	if err != nil {
		t.Fatal(err)
	}
	if err := yaml.Unmarshal(config, &lists); err != nil {
		t.Fatal(err)
	}
	var flags []string
	for _, flag := range lists.NodeRegistration.KubeletExtraArgs {
		flags = append(flags, flag.Name+"="+flag.Value)
	}
	return strings.Join(flags, " ")
}

func soleController() Node {
	n := controller()
	n.Cluster.ControllerAddresses = []string{n.Member.Address}
	return n
}

func TestARewriteKeepsTheFlagsOfAJoin(t *testing.T) {
	survivor := soleController()
	survivor.Cluster.HasDroppedAddress = true
	for name, tc := range map[string]struct {
		node Node
		want string
	}{
		"a worker":             {worker(), "v=4 join=1 node-ip=192.0.2.21"},
		"one of several":       {controller(), "v=2 join=1 init=1 node-ip=192.0.2.11"},
		"the last of several":  {survivor, "v=2 join=1 init=1 node-ip=192.0.2.11"},
		"the only one to have": {soleController(), "init=1 v=2 node-ip=192.0.2.11"},
	} {
		n := with(t, tc.node, flagPatch("Join", "v", "4"), flagPatch("Join", "join", "1"), flagPatch("Init", "init", "1"), flagPatch("Init", "v", "2"))
		config, err := InitConfig(n)
		if got := kubeletFlags(t, config, err); got != tc.want {
			t.Errorf("%s is rewritten with %s, want %s", name, got, tc.want)
		}
		config, err = JoinConfig(n, testDiscovery)
		if got := kubeletFlags(t, config, err); got != tc.want && n.mayHaveJoined() {
			t.Errorf("%s joins with %s, want %s", name, got, tc.want)
		}
	}
	config, err := InitConfig(with(t, worker(), "kind: JoinConfiguration\npatches: {directory: /join}", "kind: InitConfiguration\npatches: {directory: /init}"))
	if err != nil || !strings.Contains(string(config), "directory: /join") {
		t.Errorf("got %v and:\n%s", err, config)
	}
}

// formerDigest is what release 0.1.0 recorded for a controller, had it known of the later defaults.
func formerDigest(n Node) string {
	c := n.Cluster
	inputs := []string{n.Member.Name, n.ip(), c.Endpoint.String(), c.KubernetesVersion, n.Member.Address, c.Name, c.PodCIDR.String(), c.ServiceCIDR.String(), "true"}
	for _, patch := range c.KubeadmPatches {
		inputs = append(inputs, patch.Kind, patch.JSON)
	}
	inputs = append(inputs, "certificate", "memory", "shutdown")
	return digest(append(inputs, n.controlPlaneInputs()...))
}

func TestOnlyANodeWhoseFilesWereWrongIsRewritten(t *testing.T) {
	flags := func(list string) string { return "kind: ClusterConfiguration\napiServer: {extraArgs: " + list + "}" }
	const a, b = "{name: a, value: '<1>'}", "{name: b, value: '2'}"
	for name, tc := range map[string]struct {
		node      Node
		rewritten bool
	}{
		"one list":                 {with(t, controller(), flags("["+a+","+b+"]")), false},
		"a list that is repeated":  {with(t, controller(), flags("["+a+"]"), flags("["+b+","+a+"]")), false},
		"a list that is removed":   {with(t, controller(), flags("["+a+"]"), flags("null")), false},
		"a flag that was lost":     {with(t, controller(), flags("["+a+"]"), flags("["+b+"]")), true},
		"a flag for init and join": {with(t, controller(), flagPatch("Init", "v", "4"), flagPatch("Join", "v", "4")), false},
		"a flag for a join":        {with(t, controller(), flagPatch("Join", "v", "4")), true},
		"a flag for other nodes":   {with(t, soleController(), flagPatch("Join", "v", "4")), false},
	} {
		if got := Digest(tc.node) != formerDigest(tc.node); got != tc.rewritten || EtcdDigest(tc.node) != EtcdDigest(controller()) {
			t.Errorf("with %s, rewritten: %t", name, got)
		}
	}
}
