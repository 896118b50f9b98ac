package provider

import (
	"fmt"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework/path"

	"github.com/liveboot/terraform-provider-liveboot/internal/lifecycle"
)

// claims finds two nodes that want one machine, name, address or BMC. Terraform
// shows a provider one resource at a time, but all in one process.
type claims struct {
	mu      sync.Mutex
	holders map[claim]holder
	// pendingClusters counts the clusters whose spec is unknown in this plan.
	pendingClusters int
}

type claim struct {
	attribute, value string
	// cluster is set for a name, which need only be unique there.
	cluster string
}

type holder struct{ owner, description string }

func (c *claims) addPendingCluster() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pendingClusters++
}

// add claims for owner what is known of a node, and reports what another holds.
func (c *claims) add(d *decoder, owner string, n lifecycle.Node) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.holders == nil {
		c.holders = map[claim]holder{}
	}
	self := holder{owner: owner, description: describe(d, n)}
	take := func(p path.Path, value, cluster string) {
		key := claim{attribute: p.String(), value: value, cluster: cluster}
		other, taken := c.holders[key]
		if !taken {
			c.holders[key] = self
		} else if other.owner != owner {
			d.diags.AddAttributeError(p, "Two nodes have the same "+key.attribute,
				fmt.Sprintf("Both %s and %s have %s. Each node needs its own; correct one of them.", other.description, self.description, value))
		}
	}

	if d.has("mac") {
		take(path.Root("mac"), string(n.MAC), "")
	}
	if d.has("mac", "network") {
		for _, mac := range n.OtherMACs() {
			take(path.Root("mac"), string(mac), "")
		}
	}
	if d.has("address") {
		take(path.Root("address"), n.Address, "")
	}
	if d.has("bmc") && n.BMC != nil {
		take(path.Root("bmc").AtName("url"), n.BMC.URL, "")
	}
	// A cluster is planned before its nodes. So while only one is pending, all
	// nodes with an unknown cluster are its. Otherwise the apply will tell.
	switch {
	case d.has("name", "cluster"):
		take(path.Root("name"), n.Name, n.Cluster.ID)
	case d.has("name") && c.pendingClusters == 1:
		take(path.Root("name"), n.Name, "")
	}
}

func describe(d *decoder, n lifecycle.Node) string {
	description := "a " + string(n.Role)
	if d.has("name") {
		description = string(n.Role) + " " + n.Name
	}
	if d.has("address") {
		description += " at " + n.Address
	}
	return description
}
