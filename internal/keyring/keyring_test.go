package keyring

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/liveboot/terraform-provider-liveboot/internal/testenv"
)

func fixture(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile("testdata/format-1.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func parse(t *testing.T, text string) Ring {
	t.Helper()
	r, err := Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestTheStoredFormatOpens(t *testing.T) {
	r := parse(t, fixture(t))
	if r.Writer != "key2-version3-bbbbbbbb" || !r.IsDone(3) || r.IsDone(0) || !r.Reads("k8s:enc:secretbox:v1:key1-version0-aaaaaaaa:") || r.Reads("k8s:enc:aescbc:v1:key:") {
		t.Errorf("got %+v", r)
	}
}

func TestEveryStageIsReadAsItWasWritten(t *testing.T) {
	given, key := Ring{}.KeyFor(0)
	rotating, _ := New(0).KeyFor(1)
	for _, r := range []Ring{{}, given, {Writer: key, Keys: given.Keys}, New(7), rotating} {
		if diff := cmp.Diff(r, parse(t, r.Encode())); diff != "" {
			t.Error(diff)
		}
		if first, second := r.Encode(), r.Encode(); first == second {
			t.Error("an API server would not reload it")
		}
	}
}

func TestOnlyTheNewestKeyIsUsedAgain(t *testing.T) {
	r, seen := Ring{}, map[string]bool{}
	// Ten and more must not sort before two.
	for i := range 12 {
		var key, again string
		r, key = r.KeyFor(i % 2)
		if r, again = r.KeyFor(i % 2); seen[key] || again != key || len(r.Keys) != i+1 {
			t.Fatalf("edit %d gave %s and then %s, among %d keys", i, key, again, len(r.Keys))
		}
		seen[key] = true
	}
}

func TestAFileThatWouldLoseSomethingIsRefused(t *testing.T) {
	text := fixture(t)
	for name, edited := range map[string]string{
		"empty":            "",
		"cut short":        text[:len(text)-80],
		"another provider": strings.Replace(text, "secretbox", "aescbc", 1),
		"another resource": text + "  - configmaps\n",
		"a short key":      strings.Replace(text, "AQEBAQEB", "", 1),
		"a newer format":   strings.Replace(text, `"format":1`, `"format":2`, 1),
	} {
		if _, err := Parse([]byte(edited)); err == nil || strings.Contains(err.Error(), "AQEB") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestTheLastFlagOfAManifestCounts(t *testing.T) {
	const flags = "    - --encryption-provider-config=/a\n    - --encryption-provider-config-automatic-reload=true\n"
	for manifest, want := range map[string]string{"": "", flags: "/a", flags + "    - '--encryption_provider_config=/b c'\n": "/b c"} {
		if got := FileOf([]byte(manifest)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestOpenSSLOpensASealedRing(t *testing.T) {
	r := New(0)
	sealed, err := r.Seal([]byte("the CA's key"))
	if err != nil {
		t.Fatal(err)
	}
	open := exec.CommandContext(t.Context(), testenv.Tool(t, "openssl"), "enc", "-d", "-aes-256-cbc", "-pbkdf2", "-base64", "-A", "-pass", fmt.Sprintf("pass:%x", sha256.Sum256([]byte("the CA's key"))))
	open.Stdin = strings.NewReader(sealed)
	text, err := open.Output()
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(r, parse(t, string(text))); diff != "" {
		t.Error(diff)
	}
}
