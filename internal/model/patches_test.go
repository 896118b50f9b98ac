package model

import (
	"testing"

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
