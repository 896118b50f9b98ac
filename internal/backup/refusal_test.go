package backup

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// verifyWith makes a backup that has these keys, as Save might not, and verifies it.
func verifyWith(t *testing.T, keys []spec.File) error {
	recipients, identities := testKey()
	c, path := contents(snapshotOf(512)), filepath.Join(t.TempDir(), "backup.age")
	c.Keys = keys
	var file bytes.Buffer
	check(t, write(&file, recipients, c))
	check(t, os.WriteFile(path, file.Bytes(), 0o600))
	_, err := Verify(path, identities)
	return err
}

func TestABackupNeedsEveryKey(t *testing.T) {
	check(t, verifyWith(t, allKeys()))
	fails(t, verifyWith(t, nil), "lacks pki/ca.crt, pki/ca.key")
	for i, key := range allKeys() {
		lacks := "lacks " + strings.TrimPrefix(key.Path, keysParent) + ","
		fails(t, verifyWith(t, slices.Delete(allKeys(), i, i+1)), lacks)
		for _, blank := range []string{"", "\r\n"} {
			keys := allKeys()
			keys[i].Content = blank
			fails(t, verifyWith(t, keys), lacks)
		}
	}
	// The later one would be the one restored.
	fails(t, verifyWith(t, append(allKeys(), spec.File{Path: "pki/ca.key"})), "twice")
}

func TestKeysThatWouldFillMemoryAreRefused(t *testing.T) {
	for _, c := range []struct{ count, size int }{{1, 9 << 20}, {3, 3 << 20}, {1000, 0}} {
		keys, content := allKeys(), strings.Repeat("x", c.size)
		for i := range c.count {
			keys = append(keys, spec.File{Path: fmt.Sprint("pki/", i), Content: content})
		}
		fails(t, verifyWith(t, keys), "more than")
	}
}
