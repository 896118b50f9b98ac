package settings

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTheStoredFormatOpensAndANewerOneDoesNot(t *testing.T) {
	got, err := load[keys]("testdata/keys-format-1.json")
	if diff := cmp.Diff(&keys{Users: []string{"core"}, Keys: []string{"new"}, Revoked: []string{"old"}}, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
	newer := t.TempDir() + "/keys.json"
	if err := os.WriteFile(newer, []byte(`{"format": 2}`), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := load[keys](newer); err == nil || !strings.Contains(err.Error(), "format 2") {
		t.Errorf("got %v", err)
	}
}
