package model

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/plan"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

var aBadDropIn = spec.File{Path: "/etc/systemd/system/kubelet.service.d/50-site.conf", Content: "a typo"}

// putSettings plays the orders for settings, and reports whether this was one.
func putSettings(r *rack, s *server, order nodeapi.Order) (played bool, err error) {
	stored := &s.disk.settings
	switch o := order.(type) {
	case nodeapi.SetKeys:
		if stored.Keys = slices.Compact(slices.Sorted(slices.Values(o.Keys))); !s.admits(nil) {
			r.violate("%s is left with no key that works", s.Name)
		}
	case nodeapi.PutSettings:
		logins := map[string]string{}
		for host, login := range o.Logins {
			if logins[host] = stored.Logins[host]; login != nil {
				logins[host] = login.Digest(clusterID)
			} else if logins[host] == "" {
				return true, &nodeapi.FailedError{Message: "there is no login for " + host}
			}
		}
		stored.System, stored.Logins = o.Digest, logins
	case nodeapi.TuneKernel:
		stored.Kernel = o.Kernel.Digest()
	case nodeapi.Reload:
		if slices.ContainsFunc(slices.Concat(s.disk.files, s.disk.secrets), func(f spec.File) bool { return f == aBadDropIn }) {
			s.stoppedUnit = "kubelet.service does not stay up"
		}
	default:
		return false, nil
	}
	return true, nil
}

// admits takes every key to be the provider's, but for those that are named as useless.
func (s *server) admits(only []string) bool {
	return s.disk == nil || len(s.disk.settings.Keys) == 0 || slices.ContainsFunc(s.disk.settings.Keys, func(key string) bool {
		return !strings.HasPrefix(key, "useless") && (only == nil || slices.Contains(only, key))
	})
}

func (o *operator) editSettings(n int) {
	c, name := &o.cluster, fmt.Sprint("edit", n)
	c.SSHAuthorizedKeys, c.NTPServers, c.Mirrors.Registries = []string{name}, []string{name}, map[string]string{name: "http://mirror"}
	c.Proxy, c.Kernel = spec.Proxy{URL: "http://" + name}, spec.Kernel{Modules: []string{name}}
}

// staysUp returns a check that nothing has been reset or drained since, and that nothing is left to do.
func (o *operator) staysUp() func() {
	resets := o.resets()
	return func() {
		o.t.Helper()
		if o.resets() != resets || len(o.drained) > 0 || o.plan() != nil {
			o.t.Errorf("there were %d resets and drains of %v, and a plan would change %v", o.resets()-resets, o.drained, o.plan())
		}
		for name, s := range o.servers {
			if !slices.Equal(s.disk.settings.Keys, o.cluster.SSHAuthorizedKeys) {
				o.t.Errorf("%s has the keys %v", name, s.disk.settings.Keys)
			}
		}
	}
}

// withFirstDigests gives every machine the boot digest that 0.1.0 would have.
func (o *operator) withFirstDigests() {
	o.each(everyone, func(s *server) {
		s.os.config.BootDigest, s.disk.settings = spec.BootDataDigest(o.cluster, s.Node), nodeapi.Settings{Keys: o.cluster.SSHAuthorizedKeys}
		if s.Install {
			s.installed.BootDigest = s.os.config.BootDigest
		}
	})
}

// settingsOperation edits them in the very run that takes the nodes over from 0.1.0.
func settingsOperation(o *operator) (func() error, func()) {
	o.cluster.SSHAuthorizedKeys = []string{"first"}
	o.must(o.apply())
	o.asFirstRelease()
	o.withFirstDigests()
	check := o.staysUp()
	o.editSettings(1)
	return o.apply, func() {
		time.Sleep(time.Minute)
		check()
		o.editSettings(2)
		o.must(o.apply())
		check()
	}
}

func TestANodeOfTheFirstReleaseStillRebootsForWhatTakesABoot(t *testing.T) {
	simulate(t, 0, func(o *operator) {
		o.editSettings(0)
		o.cluster.Proxy = spec.Proxy{}
		o.must(o.apply())
		o.withFirstDigests()
		check := o.staysUp()
		o.editSettings(1)
		o.must(o.apply())
		check()
		resets := o.servers["w1"].resets
		o.servers["w1"].KernelArgs = []string{"quiet"}
		if o.must(o.apply()); o.servers["w1"].resets == resets || o.plan() != nil {
			t.Errorf("w1 was not rebooted, or a plan would change %v", o.plan())
		}
	})
}

func TestAKeyStaysUntilItsSuccessorHasLetTheProviderIn(t *testing.T) {
	simulate(t, 0, func(o *operator) {
		o.editSettings(0)
		o.must(o.apply())
		check := o.staysUp()
		o.cluster.SSHAuthorizedKeys = []string{"useless"}
		o.fails(o.apply(), "keeps its old keys")
		o.editSettings(0)
		o.must(o.apply())
		check()
	})
}

func TestAnEditOfSettingsThatIsKilledAndTakenBackIsDrift(t *testing.T) {
	simulate(t, 0, func(o *operator) {
		o.editSettings(0)
		o.must(o.apply())
		check := o.staysUp()
		o.editSettings(1)
		o.killAt = "w1: wait for the Node"
		o.killed(func() error { return o.applyPlan([]string{"w1"}) })
		if o.editSettings(0); !slices.Equal(o.plan(), []string{"w1"}) {
			t.Errorf("a plan would change %v", o.plan())
		}
		o.must(o.apply())
		check()
	})
}

func TestAnEditOfSettingsDoesNotResetANodeThatIsDown(t *testing.T) {
	simulate(t, 0, func(o *operator) {
		o.editSettings(0)
		o.must(o.apply())
		o.each([]string{"w1"}, o.stop)
		time.Sleep(5 * time.Minute)
		resets := o.resets()
		o.editSettings(1)
		if o.fails(o.apply(), "reset or taint it"); o.resets() != resets {
			t.Error("a machine was reset")
		}
	})
}

func TestAChangedPasswordIsSentAndAMissingOneIsKept(t *testing.T) {
	simulate(t, 0, func(o *operator) {
		o.editSettings(0)
		o.cluster.RegistryLogins = []string{"example.com"}
		if o.fails(o.apply(), "registry_credentials"); o.resets() > 0 {
			t.Error("a machine was reset")
		}
		for _, password := range []string{"first", "second"} {
			login := spec.RegistryLogin{Username: "u", Password: password}
			o.registryLogins = map[string]spec.RegistryLogin{"example.com": login}
			o.must(o.apply())
			o.registryLogins = nil
			if o.plan() != nil {
				t.Errorf("without the password, a plan would change %v", o.plan())
			}
			o.cluster.NTPServers = []string{password}
			o.must(o.apply())
			for name, s := range o.servers {
				if !maps.Equal(s.disk.settings.Logins, map[string]string{"example.com": login.Digest(clusterID)}) {
					t.Errorf("%s does not have the %s password", name, password)
				}
			}
		}
	})
}

func TestAFileThatStopsTheKubeletStopsAtTheFirstNode(t *testing.T) {
	running(t, 3, func(o *operator) {
		o.each(workers, func(s *server) { s.Files = []spec.File{aBadDropIn} })
		o.fails(o.apply(), "kubelet.service does not stay up")
		if o.servers["w1"].stoppedUnit != "" && o.servers["w2"].stoppedUnit != "" {
			o.t.Error("both workers' kubelets are down")
		}
	})
}

func TestAnUpgradePullsWithTheMirrorOfTheSameEdit(t *testing.T) {
	running(t, 1, func(o *operator) {
		o.editSettings(1)
		o.cluster.KubernetesVersion = "1.34.4"
		o.must(o.apply())
		if pulls := slices.Index(o.steps, "c1: "+string(plan.FetchKubernetes)); pulls < 0 || !slices.Contains(o.steps[:pulls], "c1: "+string(plan.PushSettings)) {
			o.t.Errorf("the steps were %q", o.steps)
		}
	})
}
