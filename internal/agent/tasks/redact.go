//go:build linux

package tasks

import (
	"os"
	"regexp"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/files"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/self"
	"github.com/liveboot/terraform-provider-liveboot/internal/keyring"
)

// A word may be a key or a password. A component may quote a file in another layout, so lines would not match.
var word = regexp.MustCompile(`[\pL\pN+/=_.~!@#$%^&*-]{6,}`)

// withoutSecrets blanks every word of the node's secret files and keys in a log. If it cannot read them, it gives none of the log.
func withoutSecrets(log string) string {
	n, err := self.Load()
	var secrets []string
	if err == nil {
		secrets, err = files.SecretContents(n)
	}
	if err != nil {
		return "[withheld, as the secret files cannot be read: " + err.Error() + "]"
	}
	keys, _ := os.ReadFile(keyring.Path) // a worker has none
	known := map[string]bool{}
	for _, w := range word.FindAllString(strings.Join(append(secrets, string(keys)), "\n"), -1) {
		known[w] = true
	}
	// A quoted line end would join the word after it.
	return word.ReplaceAllStringFunc(strings.NewReplacer(`\n`, " ", `\t`, " ").Replace(log), func(w string) string {
		for secret := range known {
			if strings.Contains(w, secret) {
				return "[secret]"
			}
		}
		return w
	})
}
