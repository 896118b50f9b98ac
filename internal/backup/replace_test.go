package backup

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"filippo.io/age"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func TestOnlyABackupIsOverwritten(t *testing.T) {
	recipients, identities := testKey()
	var unrelated, ours bytes.Buffer
	w := must(age.Encrypt(&unrelated, recipients...))
	must(w.Write([]byte("the only copy of a password")))
	check(t, errors.Join(w.Close(), write(&ours, recipients, contents(snapshotOf(100)))))

	for name, c := range map[string]struct {
		old        []byte
		identities Identities
		want       string
	}{
		"an empty file":                   {nil, nil, "replaced"},
		"a backup, with no key":           {ours.Bytes(), nil, "replaced"},
		"a damaged backup":                {ours.Bytes()[:ours.Len()-50], identities, "replaced"},
		"one of 0.1.0, with its key":      {must(os.ReadFile(fixture)), identities, "replaced"},
		"one of 0.1.0, with no key":       {must(os.ReadFile(fixture)), nil, "kept"},
		"an unrelated file, with its key": {unrelated.Bytes(), identities, "refused"},
		"an unrelated file, with no key":  {unrelated.Bytes(), nil, "kept"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "file.age")
			check(t, os.WriteFile(path, c.old, 0o600))
			kept, err := Save(path, recipients, c.identities, contents(snapshotOf(512)))
			if c.want == "refused" {
				fails(t, err, "is not a backup")
				kept = path
			} else {
				check(t, err)
				must(Verify(path, identities))
			}
			if old, _ := os.ReadFile(kept); (kept == "") != (c.want == "replaced") || kept != "" && !bytes.Equal(old, c.old) {
				t.Errorf("the old file should be %s, and %q has %d bytes", c.want, kept, len(old))
			}
		})
	}
}

func TestNothingUselessIsSaved(t *testing.T) {
	recipients, _ := testKey()
	dir, blank := t.TempDir(), contents(snapshotOf(512))
	blank.Keys[0] = spec.File{Path: blank.Keys[0].Path}
	fails(t, save(filepath.Join(dir, "backup.age"), recipients, blank), "lacks pki/ca.crt")
	fails(t, save(filepath.Join(dir, "backup.age"), nil, contents(snapshotOf(512))), "no key")
	if left := must(os.ReadDir(dir)); len(left) != 0 {
		t.Errorf("%v was written", left)
	}
}
