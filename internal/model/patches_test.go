package model

import (
	"testing"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/plan"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func TestAFatalFlagThatALaterPatchUsedToDropIsNotPutIntoEffect(t *testing.T) {
	running(t, 1, func(o *operator) {
		for _, flag := range []string{`{"name":"anonymous-auth","value":"false"}`, `{"name":"event-ttl","value":"2h"}`} {
			o.cluster.KubeadmPatches = append(o.cluster.KubeadmPatches, spec.Patch{Kind: spec.ClusterConfiguration, JSON: `{"apiServer":{"extraArgs":[` + flag + `]}}`})
		}
		o.fails(o.applyPlan([]string{"c1"}), "would not start with the result")

		o.cluster.KubeadmPatches[len(o.cluster.KubeadmPatches)-1].JSON = `{"apiServer":{"extraArgs":[]}}`
		o.must(o.apply())
		o.isWhole()
	})
}

func TestAControllerThatHasBootedStartsItsEtcdBeforeThatIsEdited(t *testing.T) {
	for _, noPlugin := range []bool{false, true} {
		running(t, 1, func(o *operator) {
			c1, seen := o.servers["c1"], false
			o.change(func() { c1.noPlugin = noPlugin })
			c1.KernelArgs, c1.WaitForReady = []string{"quiet"}, false
			o.cluster.KubeadmPatches = []spec.Patch{{Kind: spec.ClusterConfiguration, JSON: `{"etcd":{"local":{"extraArgs":[{"name":"log-level","value":"warn"}]}}}`}}
			o.onStep = func(step string) {
				switch step {
				case "c1: " + string(plan.Checkpoint):
					c1.os.pausedUntil = time.Now().Add(30 * time.Second)
				case "c1: " + string(plan.RewriteKubeadm):
					seen = o.runsMember(c1)
				}
			}
			if o.must(o.applyPlan([]string{"c1"})); !seen {
				o.t.Errorf("with noPlugin %t, the edit came before the old etcd had started", noPlugin)
			}
		})
	}
}
