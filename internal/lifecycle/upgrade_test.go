package lifecycle

import (
	"errors"
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func (o *operator) pinEtcd(tag string) {
	o.cluster.KubeadmPatches = []spec.Patch{{Kind: spec.ClusterConfiguration, JSON: `{"etcd":{"local":{"imageTag":"` + tag + `"}}}`}}
}

func (o *operator) refusesUndrained(phrase string) {
	o.t.Helper()
	drains := o.drains
	if o.fails(o.apply(), phrase); o.drains != drains {
		o.t.Errorf("%d nodes were drained", o.drains-drains)
	}
}

func TestAnUpgradeThatEtcdForbidsIsRefusedBeforeAnyDrain(t *testing.T) {
	for seed := range uint64(6) {
		simulate(t, seed, func(o *operator) {
			o.cluster.KubernetesVersion = "1.36.8"
			o.must(o.apply())
			o.cluster.KubernetesVersion = "1.37.3"
			o.refusesUndrained("pin etcd.local.imageTag to 3.6.11-0")

			o.cluster.KubernetesVersion = "1.36.8"
			o.pinEtcd("3.7.0-0")
			o.refusesUndrained("every member runs 3.6.11")

			o.pinEtcd("3.6.11-0")
			o.must(o.apply())
			o.cluster.KubernetesVersion, o.cluster.KubeadmPatches = "1.37.3", nil
			o.must(o.apply())
			if o.isWhole(); o.servers["c3"].disk.etcd != "3.7.0" {
				o.t.Errorf("c3 runs etcd %s", o.servers["c3"].disk.etcd)
			}
		})
	}
}

func TestKubeadmObjectsBeforeAnyDrain(t *testing.T) {
	simulate(t, 0, func(o *operator) {
		_, check := upgradeOperation(o)
		o.objection = errors.New("CoreDNSUnsupportedPlugins")
		o.refusesUndrained("CoreDNSUnsupportedPlugins")
		o.objection = nil
		o.must(o.apply())
		check()
	})
}

func TestAnUpgradeSetsThePauseImageUnlessTheSettingsAreTheUsers(t *testing.T) {
	simulate(t, 0, func(o *operator) {
		o.cluster.KubernetesVersion = "1.35.12"
		o.servers["c1"].Files = []spec.File{{Path: containerdConfigPath}}
		o.servers["w1"].IgnitionSnippets = []string{`{"ignition":{"version":"3.4.0"},"storage":{"files":[{"path":"` + containerdConfigPath + `"}]}}`}
		o.must(o.apply())
		o.cluster.KubernetesVersion = "1.36.8"
		o.must(o.apply())
		for name, s := range o.servers {
			if strings.Contains(s.os.containerdConfig, "registry.k8s.io/pause:3.10.2") == (name == "c1" || name == "w1") {
				o.t.Errorf("%s was given %q", name, s.os.containerdConfig)
			}
		}
	})
}
