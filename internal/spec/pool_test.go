package spec

import (
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func pooled() Cluster {
	c := testCluster()
	c.Pools = map[string]Pool{"gpu": {
		Labels:        map[string]string{"a": "pool", "b": "pool"},
		Taints:        []Taint{{"a", "pool", "NoSchedule"}, {"b", "pool", "NoSchedule"}, {"c", "pool", "NoSchedule"}},
		StartupTaints: []Taint{{"d", "", "NoSchedule"}},
		KubeletConfig: `{"maxPods":1}`,
		Files:         []File{{Path: "/etc/a", Content: "pool"}, {Path: "/etc/b", Content: "pool"}},
	}, "other": {}}
	return c
}

func TestANodesOwnValuesWinOverItsPools(t *testing.T) {
	c, m := pooled(), Member{
		Pool: "gpu", Labels: map[string]string{"a": "own"}, Taints: []Taint{{"a", "own", "NoSchedule"}}, StartupTaints: []Taint{{"c", "", "NoSchedule"}},
		KubeletConfig: `{"maxPods":2}`, Files: []File{{Path: "/etc/a", Content: "own"}},
	}
	want := m
	want.Labels = map[string]string{"a": "own", "b": "pool"}
	want.Taints = []Taint{{"b", "pool", "NoSchedule"}, {"a", "own", "NoSchedule"}}
	want.StartupTaints = []Taint{{"d", "", "NoSchedule"}, {"c", "", "NoSchedule"}}
	want.Files = []File{{Path: "/etc/b", Content: "pool"}, {Path: "/etc/a", Content: "own"}}
	if diff := cmp.Diff(want, c.WithPool(m)); diff != "" || !reflect.DeepEqual(c, pooled()) {
		t.Errorf("the cluster was changed, or (-want +got):\n%s", diff)
	}
	if got := c.PatchesOf(m); !reflect.DeepEqual(got, []Patch{{KubeletConfiguration, `{"maxPods":1}`}, {KubeletConfiguration, `{"maxPods":2}`}}) {
		t.Errorf("the patches are %v", got)
	}
}

func TestAPoolsEditChangesOnlyItsWorkers(t *testing.T) {
	edited := pooled()
	edited.Pools["gpu"].Labels["a"] = "edited"
	for pool, want := range map[string]Effect{"gpu": InPlace, "other": None, "": None} {
		n := testNode()
		n.Pool = pool
		if got := Diff(pooled(), n, edited, n).Effect; got != want {
			t.Errorf("a worker in %q: %s, want %s", pool, got, want)
		}
	}
}

func TestKubeletSettingsAreOneMapping(t *testing.T) {
	checkForms(t, ParseKubeletConfig, forms{bad: map[string]string{
		"- a": "one mapping", "a: 1\n---\nb: 2": "one mapping", "kind: ClusterConfiguration": "kubeadm_patches", "cgroupDriver: x": "containerd",
	}})
	for _, text := range []string{"maxPods: 5\r\n", `{"maxPods": 5}`, "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nmaxPods: 5"} {
		if got, err := ParseKubeletConfig(text); got != `{"maxPods":5}` || err != nil {
			t.Errorf("%q gave %s, %v", text, got, err)
		}
	}
}

func TestAHostedNodeIsNeverRebooted(t *testing.T) {
	hosted := func(h Host) Node { return Node{Member: testNode().Member, Machine: Machine{Host: &h}} }
	for field, e := range edits {
		to := declared{testCluster(), testNode()}
		if e.edit(&to); Diff(testCluster(), hosted(Host{}), to.Cluster, hosted(Host{})).Boots() {
			t.Errorf("%s reboots it", field)
		}
	}
	edited := Host{User: "a", Port: 1, Key: "a", Interface: "a", BeforeJoin: []string{"a"}}
	if change := Diff(testCluster(), hosted(Host{}), testCluster(), hosted(edited)); len(change.Reasons) != reflect.TypeFor[Host]().NumField() {
		t.Errorf("a field escapes %+v", change)
	}
}
