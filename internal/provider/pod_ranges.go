package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// checkRoomForWorker counts a cluster's workers as they are planned, and refuses one for which
// pod_cidr has no range left. They come in any order, so one that exists may be the one too many.
// It is only warned of, unless new ones are what has taken its place. Terraform plans each node again
// as it applies, with no refresh, and one that it has just destroyed for a replacement must not be refused then.
func (c *claims) checkRoomForWorker(diags *diag.Diagnostics, n spec.Managed, exists bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.workers == nil {
		c.workers = map[string]map[string]bool{}
	}
	cluster := n.Cluster.Name + " " + n.Cluster.Endpoint.String()
	if c.workers[cluster] == nil {
		c.workers[cluster] = map[string]bool{}
	}
	workers := c.workers[cluster]
	// A replacement is planned as an edit first.
	_, tainted := c.refreshed[n.MAC]
	applying := !c.hasRefreshedCluster.Load() && len(c.refreshed) == 0 && len(c.pendingClusters) == 0
	workers[n.Name] = workers[n.Name] || exists || tainted || applying

	err := n.Cluster.CheckPodRanges(len(n.Cluster.ControllerAddresses) + len(workers))
	if err == nil {
		return
	}
	summary := "The pod_cidr of cluster " + n.Cluster.Name + " is too small for its workers"
	for _, existed := range workers {
		if !existed {
			diags.AddError(summary, err.Error())
			return
		}
	}
	diags.AddWarning(summary, err.Error())
}
