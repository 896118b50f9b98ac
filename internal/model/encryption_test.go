package model

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/etcd"
	"github.com/liveboot/terraform-provider-liveboot/internal/keyring"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
	"github.com/liveboot/terraform-provider-liveboot/internal/sshconn"
)

// keyFiles are on a controller's partition.
type keyFiles struct {
	// ring is the text at keyring.Path, and flag the path that its manifest gives the API server.
	ring, flag string
	// parsed spares reading the text at every change.
	parsed keyring.Ring
}

// keysLoaded is what an API server has in memory.
type keysLoaded struct {
	text    string
	ring    keyring.Ring
	at      time.Time
	reloads int
}

// secretStore is etcd's.
type secretStore struct {
	// prefixes are those of the stored Secrets, and history those that its files still hold.
	prefixes, history []string
	// logsClear is true if its log has a Secret in the clear.
	logsClear bool
	// storedFlag is the one that a joining controller is given.
	storedFlag string
	// configMaps is the prefix of those.
	configMaps string
}

func flagOf(config []byte) string {
	_, rest, found := strings.Cut(string(config), "name: "+keyring.Flag+"\n")
	if !found {
		return ""
	}
	return strings.Fields(rest)[1]
}

func (l *session) readKeys(path string) ([]byte, error) {
	switch d := l.disk(); {
	case d != nil && path == keyring.Path && d.keys.ring != "":
		return []byte(d.keys.ring), nil
	case d != nil && path == nodeapi.APIServerManifest && d.keys.flag != "":
		return []byte("- --" + keyring.Flag + "=" + d.keys.flag), nil
	}
	return nil, &sshconn.ExitError{Stderr: path + ": no such file"}
}

// loadedRing is read at the start, and each minute from then on.
func (s *server) loadedRing() keyring.Ring {
	loaded := &s.os.keys
	if s.disk.keys.flag != keyring.Path {
		*loaded = keysLoaded{}
		return keyring.Ring{}
	}
	if loaded.at.IsZero() {
		*loaded = keysLoaded{text: s.disk.keys.ring, ring: s.disk.keys.parsed, at: time.Now()}
	}
	if since := time.Since(loaded.at); since >= time.Minute {
		if loaded.at = time.Now().Add(-since % time.Minute); loaded.text != s.disk.keys.ring && s.disk.keys.ring != "" {
			loaded.text, loaded.ring, loaded.reloads = s.disk.keys.ring, s.disk.keys.parsed, loaded.reloads+1
		}
	}
	return loaded.ring
}

func prefixOf(ring keyring.Ring) string {
	if ring.Writer == "" {
		return ""
	}
	return keyring.Prefix(ring.Writer)
}

// useSecrets has each API server write a Secret, and read them all. It comes before every change.
func (r *rack) useSecrets() {
	rings := map[string]keyring.Ring{}
	for _, name := range controllers {
		if s := r.servers[name]; r.runsAPIServer(s) && !s.isImpostor() {
			if rings[name] = s.loadedRing(); s.disk.keys.flag == keyring.Path && s.os.keys.text == "" {
				r.violate("the API server of %s starts without its keys", name)
			}
			if s.disk.keys.flag == "" || s.disk.keys.flag == keyring.Path {
				r.storeSecret(prefixOf(rings[name]))
			}
		}
	}
	for name, ring := range rings {
		flag := r.servers[name].disk.keys.flag
		if i := slices.IndexFunc(r.secrets.prefixes, func(p string) bool { return !ring.Reads(p) }); i >= 0 && (flag == "" || flag == keyring.Path) {
			r.violate("the API server of %s cannot read a Secret that begins with %s", name, r.secrets.prefixes[i])
		}
	}
}

func (r *rack) storeSecret(prefix string) {
	if s := &r.secrets; !slices.Contains(s.prefixes, prefix) {
		s.prefixes, s.history, s.logsClear = append(s.prefixes, prefix), append(s.history, prefix), s.logsClear || prefix == ""
	}
}

func (a modelAPI) KeyReloads(ctx context.Context) (count int, err error) {
	err = a.read(ctx, func(*rack) error {
		a.l.s.loadedRing()
		count = a.l.os.keys.reloads
		return nil
	})
	return count, err
}

func (a modelAPI) RewriteSecrets(ctx context.Context) error {
	return a.call(ctx, a.l.p.write, func(r *rack) error {
		r.secrets.prefixes = nil
		r.storeSecret(prefixOf(a.l.s.loadedRing()))
		return nil
	})
}

func (e modelEtcd) withQuorum(ctx context.Context, do func(*rack)) error {
	return e.l.write(ctx, func() error {
		if !e.l.p.inQuorum(e.l.s) {
			return errors.New("etcd has no quorum")
		}
		do(e.l.p.rack)
		return nil
	})
}

func (e modelEtcd) Forms(ctx context.Context, resource string) (forms []etcd.Form, err error) {
	err = e.withQuorum(ctx, func(r *rack) {
		for _, prefix := range r.secrets.prefixes {
			forms = append(forms, etcd.Form{Resource: "secrets", Prefix: prefix})
		}
		if resource == "" {
			forms = append(forms, etcd.Form{Resource: "configmaps", Prefix: r.secrets.configMaps})
		}
	})
	return forms, err
}

func (e modelEtcd) DropHistory(ctx context.Context) error {
	return e.withQuorum(ctx, func(r *rack) { r.secrets.history = slices.Clone(r.secrets.prefixes) })
}

func (e modelEtcd) TurnOverLog(ctx context.Context) error {
	return e.withQuorum(ctx, func(r *rack) { r.secrets.logsClear = slices.Contains(r.secrets.prefixes, "") })
}

// withoutKeys leaves the cluster as one that has never encrypted a Secret.
func (o *operator) withoutKeys() {
	o.each(controllers, func(s *server) {
		s.disk.keys, s.os.keys, s.disk.record.KubeadmDigest, o.secrets = keyFiles{}, keysLoaded{}, "of the first release", secretStore{}
	})
}

// isEncrypted returns the prefix that all Secrets have.
func (o *operator) isEncrypted() string {
	o.t.Helper()
	var s secretStore
	o.change(func() { s = o.secrets })
	if len(s.history) != 1 || !strings.Contains(s.history[0], fmt.Sprint("-version", o.cluster.SecretsKeyVersion, "-")) || s.logsClear {
		o.t.Fatalf("etcd has %+v", s)
	}
	return s.history[0]
}

func rotateOperation(o *operator) (func() error, func()) {
	o.must(o.apply())
	o.cluster.SecretsKeyVersion++
	return o.apply, func() { o.isWhole(); o.isEncrypted() }
}

func TestEachEditOfTheVersionGivesANewKey(t *testing.T) {
	running(t, 4, func(o *operator) {
		keys, resets := []string{o.isEncrypted()}, o.resets()
		for _, version := range []int{1, 0} {
			o.cluster.SecretsKeyVersion = version
			o.must(o.apply())
			if o.isWhole(); slices.Contains(keys, o.isEncrypted()) || o.resets() != resets || len(o.drained) > 0 {
				o.t.Errorf("after %v the key is %s, with drains of %v", keys, o.isEncrypted(), o.drained)
			}
			keys = append(keys, o.isEncrypted())
		}
	})
}

func TestNoKeyIsReplacedWhileAControllerIsAway(t *testing.T) {
	running(t, 2, func(o *operator) {
		before := o.isEncrypted()
		o.each([]string{"c3"}, func(s *server) { s.sshCut = true })
		o.cluster.SecretsKeyVersion++
		o.fails(o.applyPlan([]string{"c1"}), "every controller must take part")
		if !slices.Equal(o.secrets.history, []string{before}) {
			o.t.Errorf("etcd has %v", o.secrets.history)
		}
		o.mend()
		o.must(o.apply())
		o.isEncrypted()
	})
}

func TestLostKeysComeFromAnotherControllerOrNotAtAll(t *testing.T) {
	running(t, 2, func(o *operator) {
		lose := func(s *server) { s.disk.keys.ring = "" }
		o.each([]string{"c2"}, lose)
		o.must(o.apply())
		o.isWhole()
		o.each(controllers, lose)
		o.fails(o.apply(), "from pki/ of a backup")
		if o.servers["c1"].disk.keys.ring != "" {
			o.t.Error("c1 was given keys that open nothing")
		}
	})
}

func TestTheUsersOwnEncryptionIsLeftAloneAndCannotBeDropped(t *testing.T) {
	simulate(t, 0, func(o *operator) {
		o.cluster.KubeadmPatches = []spec.Patch{{Kind: spec.ClusterConfiguration, JSON: `{"apiServer":{"extraArgs":[{"name":"encryption-provider-config","value":"/etc/own"}]}}`}}
		o.must(o.apply())
		o.change(func() { o.storeSecret("k8s:enc:aescbc:v1:own:") })
		if keys := o.servers["c2"].disk.keys; keys.ring != "" || keys.flag != "/etc/own" || o.plan() != nil {
			o.t.Errorf("c2 has %+v, and a plan would change %v", keys, o.plan())
		}
		o.cluster.KubeadmPatches = nil
		o.fails(o.apply(), "some secrets are encrypted", "(k8s:enc:aescbc:v1:own)")
		o.change(func() { o.secrets.prefixes, o.secrets.configMaps = nil, "k8s:enc:aescbc:v1:own:" })
		o.fails(o.apply(), "some configmaps are encrypted")
		o.change(func() { o.secrets.configMaps = "" })
		o.must(o.apply())
		o.isEncrypted()
	})
}

func TestAControllerThatJoinsAnOlderClusterGetsTheFlagToo(t *testing.T) {
	running(t, 1, func(o *operator) {
		o.withoutKeys()
		o.must(o.remove(true, "c3"))
		o.must(o.applyPlan([]string{"c3"}))
		o.must(o.apply())
		o.isWhole()
		o.isEncrypted()
	})
}

func TestAControllerThatIsNotOursHoldsUpTheKeysAndNoPlan(t *testing.T) {
	running(t, 1, func(o *operator) {
		o.withoutKeys()
		pin, state := o.pins[clusterID+o.servers["c3"].Address], o.state["c3"]
		delete(o.pins, clusterID+pin.Address)
		delete(o.state, "c3")
		o.undeclared["c3"] = true
		o.must(o.apply())
		if o.warned("did not build the controller at 192.0.2.3"); o.plan() != nil || !slices.Equal(o.secrets.prefixes, []string{""}) {
			o.t.Errorf("a plan would change %v, and etcd has %q", o.plan(), o.secrets.prefixes)
		}
		o.undeclared["c3"], o.state["c3"] = false, state
		o.must(o.apply())
		o.isEncrypted()
	})
}

func TestAKeyThatNoControllerWouldReplaceIsRefused(t *testing.T) {
	running(t, 1, func(o *operator) {
		r := o.start()
		_, err := r.Clusters.CheckRotation(r.ctx, o.cluster)
		o.must(err)
		for id, pin := range o.pins {
			pin.Foreign = true
			o.pins[id] = pin
		}
		_, err = r.Clusters.CheckRotation(r.ctx, o.cluster)
		o.fails(err, "the cluster has none")
	})
}
