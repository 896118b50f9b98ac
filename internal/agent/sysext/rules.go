//go:build linux

package sysext

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/self"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
)

const (
	userRules = "/usr/lib/sysusers.d"
	fileRules = "/usr/lib/tmpfiles.d"
	// ownRules lists those that the OS had before the first merge of this boot. It has applied them itself.
	ownRules = self.Run + "/os-rules"
)

// stamp tells a file of rules from another version of it.
func stamp(path string) string {
	digest, _ := sys.Digest(path)
	return digest + " " + path + "\n"
}

func rulesIn(dir string) []string {
	paths, _ := filepath.Glob(dir + "/*.conf")
	return paths
}

func noteOwnRules() error {
	if sys.Exists(ownRules) {
		return nil
	}
	var list strings.Builder
	for _, path := range slices.Concat(rulesIn(userRules), rulesIn(fileRules)) {
		list.WriteString(stamp(path))
	}
	return sys.WriteFile(ownRules, list.String(), 0o644)
}

// applyRules makes the users and files that the extensions ask for. The OS's rules are not
// applied again, as they would undo what has been changed since the boot.
func applyRules() error {
	own, err := os.ReadFile(ownRules)
	if err != nil {
		return err
	}
	// A bare name lets a file of that name in /etc take the place of the extension's.
	added := func(dir string) (names []string) {
		for _, path := range rulesIn(dir) {
			if !strings.Contains(string(own), stamp(path)) {
				names = append(names, filepath.Base(path))
			}
		}
		return names
	}
	return errors.Join(makeAccounts(added(userRules)), makeFiles(added(fileRules)))
}

func makeFiles(rules []string) error {
	if len(rules) == 0 {
		return nil
	}
	declared, err := declaredPaths()
	if err != nil {
		return err
	}
	args := []string{"--create"}
	// Even a rule that spares a file's content sets its mode and owner.
	for _, path := range declared {
		args = append(args, "--exclude-prefix="+path)
	}
	return sys.Do("systemd-tmpfiles", slices.Concat(args, []string{"--"}, rules)...)
}

// declaredPaths lists the declared and the secret files. Each stored set is a tree that mirrors their paths.
func declaredPaths() (paths []string, err error) {
	for _, set := range []string{self.Mount + "/declared/files", self.Mount + "/declared/secrets"} {
		if !sys.Exists(set) {
			continue
		}
		err = errors.Join(err, fs.WalkDir(os.DirFS(set), ".", func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				paths = append(paths, "/"+path)
			}
			return err
		}))
	}
	return paths, err
}
