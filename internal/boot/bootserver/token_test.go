package bootserver

import (
	"os"
	"path/filepath"
	"testing"
)

// testdata/format1 has the identity of a server that never served. Never change
// it, but add a directory for a new format.
func copyFormat1(t *testing.T) (directory, text string) {
	directory = t.TempDir()
	must(t, os.CopyFS(directory, os.DirFS("testdata/format1")))
	data, err := os.ReadFile(filepath.Join(directory, tokenFile))
	must(t, err)
	return directory, string(data)
}

func TestATokenOfFormat1StillOpensItsServer(t *testing.T) {
	directory, text := copyFormat1(t)
	s := stand(t, directory, "127.0.0.1:0")
	must(t, connect(t, s.url, text).GrantPermit(t.Context(), "c1"))
}

func TestAServerLeavesANewerTokenAlone(t *testing.T) {
	directory, _ := copyFormat1(t)
	name, newer := filepath.Join(directory, tokenFile), "liveboot2.of-another-shape"
	must(t, os.WriteFile(name, []byte(newer), 0o600))
	_, _, err := loadIdentity(directory)
	wantError(t, err, "upgrade liveboot")
	if data, err := os.ReadFile(name); string(data) != newer {
		t.Errorf("the token was replaced: %v", err)
	}
}
