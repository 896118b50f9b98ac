//go:build linux

package tasks

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
)

const (
	controllerManager = "kube-controller-manager"
	// steadyRenewals take about eight seconds, in which a new leader has started its controllers.
	steadyRenewals = 4
)

// awaitLeader is for a controller manager, which is healthy while it stands by, and reads many of its settings only
// once it leads. Such a fault shows at the last controller, whose rollback then leaves the cluster one that works.
func awaitLeader(earlier []string) error {
	c, err := readContainer(controllerManager)
	if elects, unset := strconv.ParseBool(c.flag("leader-elect")); err != nil || unset == nil && !elects || c.flag("leader-elect-resource-name") != "" {
		return err
	}
	var holder, last string
	var starts []launch
	for renewals, deadline := 0, time.Now().Add(startLimit); renewals < steadyRenewals; time.Sleep(time.Second) {
		// A look that fails counts for nothing.
		lease, err := output("kubectl", "--kubeconfig", nodeapi.AdminKubeconfig, "--request-timeout=5s", "--namespace", "kube-system",
			"get", "lease", controllerManager, "--output", "jsonpath={.spec.holderIdentity} {.spec.renewTime}")
		if now, _, _ := strings.Cut(lease, " "); err == nil && lease != last {
			if renewals++; now != holder {
				renewals = 0
			}
			holder, last = now, lease
		}
		starts = newLaunches(controllerManager, earlier, starts)
		if len(starts) >= maxStarts || time.Now().After(deadline) {
			return fmt.Errorf("no %s stays the leader. %s", controllerManager, lastWords(controllerManager, starts[:max(0, len(starts)-1)]))
		}
	}
	return nil
}
