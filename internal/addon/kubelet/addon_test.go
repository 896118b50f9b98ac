package kubelet

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/addon"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func TestANodeGetsTheDefaultsThatItsPatchesLeaveOpen(t *testing.T) {
	const all = `{"kubeReserved":{"memory":"0"},"serverTLSBootstrap":true,"shutdownGracePeriod":"0s"}`
	for name, tc := range map[string]struct {
		role               spec.Role
		cluster, pool, own string
		want               string
		approves           bool
	}{
		"a controller":           {role: spec.Controller, want: "certificate memory shutdown", approves: true},
		"a worker":               {want: "certificate memory shutdown"},
		"a reserve of CPU":       {own: `{"systemReserved":{"cpu":"1"}}`, want: "certificate memory shutdown"},
		"a pool's reserve":       {pool: `{"systemReserved":{"memory":"2Gi"}}`, want: "certificate shutdown"},
		"no grace period":        {own: `{"shutdownGracePeriod":"0s"}`, want: "certificate memory"},
		"a self-signed one":      {own: `{"serverTLSBootstrap":false}`, want: "memory shutdown"},
		"another approver":       {role: spec.Controller, cluster: `{"serverTLSBootstrap":true}`, want: "memory shutdown"},
		"a setting that is gone": {cluster: all, own: `{"shutdownGracePeriod":null}`, want: "shutdown"},
		"all of them":            {role: spec.Controller, cluster: all},
	} {
		var n addon.Node
		n.Role, n.Pool, n.KubeletConfig = tc.role, "a", tc.own
		n.Cluster.Pools = map[string]spec.Pool{"a": {KubeletConfig: tc.pool}}
		if tc.cluster != "" {
			n.Cluster.KubeadmPatches = []spec.Patch{{Kind: spec.KubeletConfiguration, JSON: tc.cluster}}
		}
		files, err := Addon{}.Files(n)
		if err != nil {
			t.Fatal(err)
		}
		var text string
		for _, f := range files {
			text += f.Path + "\n" + f.Content
		}
		_, rest, _ := strings.Cut(text, "agent kubelet prepare ")
		if got, _, _ := strings.Cut(rest, "\n"); got != tc.want || tc.want == "" && text != "" || strings.Contains(text, "approver") != tc.approves {
			t.Errorf("%s: got:\n%s", name, text)
		}
		label := n.Labelled(netip.MustParseAddr("2001:db8::")).Labels[spec.AddressLabel]
		if (label == "2001-0db8-0000-0000-0000-0000-0000-0000") != strings.Contains(tc.want, "certificate") {
			t.Errorf("%s: the label is %q", name, label)
		}
	}
}

func TestNothingIsApprovedWhereAKubeletCanSetAnyLabel(t *testing.T) {
	for flag, want := range map[string]bool{
		`"enable-admission-plugins","value":"AlwaysPullImages,NodeRestriction"`: true,
		`"enable-admission-plugins","value":"AlwaysPullImages"`:                 false,
		`"disable-admission-plugins","value":"NodeRestriction"`:                 false,
	} {
		c := spec.Cluster{KubeadmPatches: []spec.Patch{{Kind: spec.ClusterConfiguration, JSON: `{"apiServer":{"extraArgs":[{"name":` + flag + `}]}}`}}}
		if got := c.KubeletDefaults(spec.Member{}); slices.Contains(got, spec.VerifiedCertificate) != want {
			t.Errorf("with %s the defaults are %v", flag, got)
		}
	}
}
