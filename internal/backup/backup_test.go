package backup

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"math/rand/v2"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/google/go-cmp/cmp"

	"github.com/liveboot/terraform-provider-liveboot/internal/keyring"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

const fixture = "testdata/format-1.tar.gz.age"

var (
	cluster = spec.Cluster{
		ID: "0123abcd", Name: "lab", Endpoint: spec.Endpoint{Host: "k8s.example.com", Port: 6443}, KubernetesVersion: "1.34.3",
		PodCIDR: netip.MustParsePrefix(spec.DefaultPodCIDR), ServiceCIDR: netip.MustParsePrefix(spec.DefaultServiceCIDR),
	}
	// keys are the two that the fixture has.
	keys = []spec.File{
		{Path: "/etc/kubernetes/pki/ca.crt", Content: "certificate", Mode: 0o644},
		{Path: "/etc/kubernetes/pki/etcd/ca.key", Content: "canary", Mode: 0o600},
	}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func allKeys() []spec.File {
	all := slices.Clone(keys)
	for _, name := range []string{"ca.key", "sa.pub", "sa.key", "front-proxy-ca.crt", "front-proxy-ca.key", "etcd/ca.crt"} {
		all = append(all, spec.File{Path: "/etc/kubernetes/pki/" + name, Content: "canary", Mode: 0o600})
	}
	return all
}

func snapshotOf(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	sum := sha256.Sum256(data)
	return append(data, sum[:]...)
}

func contents(snapshot []byte) Contents {
	return Contents{Manifest: ManifestOf(cluster), Keys: allKeys(), Snapshot: bytes.NewReader(snapshot), SnapshotBytes: int64(len(snapshot))}
}

func save(path string, recipients Recipients, c Contents) error {
	_, err := Save(path, recipients, nil, c)
	return err
}

func testKey() (Recipients, Identities) {
	identities := must(ParseIdentities(string(must(os.ReadFile("testdata/identity.txt")))))
	return Recipients{identities[0].(*age.X25519Identity).Recipient()}, identities
}

func fails(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) || strings.Contains(err.Error(), "canary") {
		t.Errorf("got %v, want an error with %q", err, phrase)
	}
}

func TestBackupsOfEveryFormatOpenWhole(t *testing.T) {
	recipients, identities := testKey()
	ring := spec.File{Path: keyring.Path, Content: "canary", Mode: 0o600}
	fresh := filepath.Join(t.TempDir(), "new", "backup.age")
	if err := save(fresh, recipients, contents(snapshotOf(512))); err != nil {
		t.Fatal(err)
	}
	for path, keys := range map[string][]spec.File{fresh: allKeys(), fixture: keys, "testdata/format-2.tar.gz.age": append(allKeys(), ring)} {
		err := Open(path, identities, func(c Contents) error {
			if diff := cmp.Diff(keys, c.Keys); diff != "" || !bytes.Equal(must(io.ReadAll(c.Snapshot)), snapshotOf(512)) {
				t.Errorf("%s has another snapshot, or other keys:\n%s", path, diff)
			}
			return c.Fits(cluster)
		})
		if err != nil {
			t.Error(err)
		}
	}
}

func TestAnyDamageIsFound(t *testing.T) {
	recipients, identities := testKey()
	path := filepath.Join(t.TempDir(), "backup.age")
	if err := save(path, recipients, contents(snapshotOf(200_000))); err != nil {
		t.Fatal(err)
	}
	sound := must(os.ReadFile(path))
	random := rand.New(rand.NewPCG(1, 2))
	copies := [][]byte{nil, []byte("canary"), sound[:len(sound)-1], append(slices.Clone(sound), 0)}
	for range 20 {
		at := 200 + random.IntN(len(sound)-200)
		flipped := slices.Clone(sound)
		flipped[at] ^= 1
		copies = append(copies, flipped, sound[:at])
	}
	for _, damaged := range copies {
		if err := os.WriteFile(path, damaged, 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := Verify(path, identities)
		fails(t, err, "damaged")
	}
}

func TestWhatCannotBeRestoredIsRefused(t *testing.T) {
	recipients, identities := testKey()
	path := filepath.Join(t.TempDir(), "backup.age")
	verify := func(identities Identities, edit func(*Contents)) error {
		c := contents(snapshotOf(512))
		edit(&c)
		if err := save(path, recipients, c); err != nil {
			t.Fatal(err)
		}
		m, err := Verify(path, identities)
		if err != nil {
			return err
		}
		return m.Fits(cluster)
	}
	fails(t, verify(nil, func(*Contents) {}), "backup_identity")
	fails(t, verify(Identities{must(age.GenerateX25519Identity())}, func(*Contents) {}), "another key")
	for phrase, edit := range map[string]func(*Contents){
		"upgrade the provider":  func(c *Contents) { c.Format = format + 1 },
		"whose id is other":     func(c *Contents) { c.ClusterID = "other" },
		"whose endpoint is a:1": func(c *Contents) { c.Endpoint = "a:1" },
		"of Kubernetes 1.35.0":  func(c *Contents) { c.KubernetesVersion = "1.35.0" },
		"of Kubernetes 1.32.0":  func(c *Contents) { c.KubernetesVersion = "1.32.0" },
		"pki/../../passwd":      func(c *Contents) { c.Keys = append(c.Keys, spec.File{Path: "pki/../../passwd"}) },
	} {
		fails(t, verify(identities, edit), phrase)
	}
}

func TestAFailedSaveLosesNothing(t *testing.T) {
	recipients, identities := testKey()
	dir := t.TempDir()
	path, other := filepath.Join(dir, "backup.age"), filepath.Join(dir, "terraform.tfstate")
	if err := errors.Join(save(path, recipients, contents(snapshotOf(512))), os.WriteFile(other, []byte("{}"), 0o600)); err != nil {
		t.Fatal(err)
	}
	cut := contents(snapshotOf(512))
	cut.Snapshot = io.LimitReader(cut.Snapshot, 100)
	fails(t, save(path, recipients, cut), "checksum")
	fails(t, save(other, recipients, contents(snapshotOf(512))), "is not a backup")
	fails(t, save(dir, recipients, contents(snapshotOf(512))), "is not a backup")
	if _, err := Verify(path, identities); err != nil || len(must(os.ReadDir(dir))) != 2 {
		t.Errorf("the earlier backup gives %v, among %v", err, must(os.ReadDir(dir)))
	}
}

func TestKeysAreTakenAsPeopleSaveThem(t *testing.T) {
	key := must(age.GenerateX25519Identity())
	dress := func(line string) string { return "\ufeff# created: today\r\n  " + line + " \r\n\r\n" }
	if len(must(ParseIdentities(dress(key.String())))) != 1 || len(must(ParseRecipients(dress(key.Recipient().String()), key.Recipient().String()))) != 2 {
		t.Error("a key was lost")
	}
	_, err := ParseRecipients(key.String())
	fails(t, err, "this is a secret key")
	_, err = ParseRecipients("canary")
	fails(t, err, "age1")
	_, err = ParseIdentities("canary")
	fails(t, err, "age-keygen")
}
