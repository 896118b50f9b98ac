package spec

import (
	"strings"
	"testing"
	"time"
)

func TestParsePerson(t *testing.T) {
	for text, want := range map[string]string{"ada": "ada", " Ada O'Neil\r\n": "Ada O'Neil", "zoë+ops@example.com": "zoë+ops@example.com", "kubert": "kubert"} {
		if got, err := ParsePerson(text); got != want || err != nil {
			t.Errorf("%q: got %q and %v", text, got, err)
		}
	}
	for _, text := range []string{" ", "system:admin", " System:node:c1", "liveboot:terraform", "kubernetes-admin", "Kube-apiserver", "a\nb", "a,O=b", "-a", strings.Repeat("a", 65)} {
		if _, err := ParsePerson(text); err == nil {
			t.Errorf("%q was taken", text)
		}
	}
}

func TestKubeconfigLifetimes(t *testing.T) {
	for text, want := range map[string]time.Duration{"1m": time.Minute, " 8H\n": 8 * time.Hour, "1w": 168 * time.Hour, "59s": 0, "169h": 0, "8": 0, "-1h": 0} {
		if got, err := ParseRunLifetime(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q: got %v and %v", text, got, err)
		}
	}
}
