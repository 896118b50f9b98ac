package spec

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
)

func TestANodesExtensionsWinOverItsPoolsAndTheClusters(t *testing.T) {
	n := Managed{Cluster: testCluster(), Node: testNode()}
	n.Cluster.VirtualIP = netip.MustParseAddr("192.0.2.100")
	n.Cluster.Extensions = map[string]string{"a": "1", "b": "1", "c": "1", "keepalived": "1"}
	n.Cluster.Pools = map[string]Pool{"gpu": {Extensions: map[string]string{"b": "2", "c": "2"}}, "other": {Extensions: map[string]string{"d": "2"}}}
	n.Pool, n.Extensions = "gpu", map[string]string{"c": "3"}
	if got := fmt.Sprint(n.WantedExtensions()); got != "map[a:1 b:2 c:3 kubernetes:1.34.3]" {
		t.Errorf("got %s", got)
	}
	// The cluster's keepalived is for its controllers, but a worker that asks for one gets it.
	n.Extensions["keepalived"] = "3"
	if got := n.WantedExtensions()["keepalived"]; got != "3" {
		t.Errorf("keepalived is at %q", got)
	}
	if err := n.CheckExtensionCount(); err != nil {
		t.Error(err)
	}
	for i := range MaxExtensions - 3 {
		n.Extensions[fmt.Sprint("e", i)] = "1"
	}
	wantError(t, "too many", n.CheckExtensionCount(), "there are 33")
}

func TestOnlyASpecWithAPoolsExtensionsNeedsANewerProvider(t *testing.T) {
	c := testCluster()
	c.Pools = map[string]Pool{"gpu": {KubeletConfig: `{"maxPods":9}`}}
	if !strings.Contains(c.Encode(), `"format":1`) {
		t.Errorf("without: %s", c.Encode())
	}
	c.Pools["gpu"] = Pool{Extensions: map[string]string{"nvidia": "1.2"}}
	if got, err := DecodeCluster(c.Encode()); err != nil || got.Pools["gpu"].Extensions["nvidia"] != "1.2" || !strings.Contains(c.Encode(), `"format":2`) {
		t.Errorf("with: %s, %v", c.Encode(), err)
	}
	wantError(t, "edited", failure(DecodeCluster(strings.Replace(c.Encode(), "nvidia", "../a", 1))), "not the name of an extension")
}
