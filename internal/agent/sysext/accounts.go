//go:build linux

package sysext

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
)

// keptAccounts has rules for the accounts that extensions have had, with their numbers. A fresh OS
// would deal the numbers anew, and a service could then no longer read the data that was kept for it.
const keptAccounts = store + "/.accounts.conf"

func makeAccounts(rules []string) error {
	if len(rules) == 0 {
		return nil
	}
	args := []string{"--"}
	// The first rule for a name is the one that counts.
	if sys.Exists(keptAccounts) {
		args = append(args, keptAccounts)
	}
	if err := sys.Do("systemd-sysusers", append(args, rules...)...); err != nil {
		return err
	}
	paths := []string{keptAccounts}
	for _, name := range rules {
		paths = append(paths, userRules+"/"+name)
	}
	passwd, errUsers := os.ReadFile("/etc/passwd")
	group, errGroups := os.ReadFile("/etc/group")
	if err := errors.Join(errUsers, errGroups); err != nil {
		return err
	}
	text := pin(namesIn(paths), string(passwd), string(group))
	if present, _ := os.ReadFile(keptAccounts); string(present) == text {
		return nil
	}
	return sys.WriteFile(keptAccounts, text, 0o644)
}

// namesIn lists the users and groups that files of rules make.
func namesIn(paths []string) (names []string) {
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		for line := range strings.Lines(string(text)) {
			if fields := strings.Fields(line); len(fields) > 1 && slices.Contains([]string{"u", "u!", "g"}, fields[0]) {
				names = append(names, fields[1])
			}
		}
	}
	return names
}

// pin returns rules that make the named accounts as they are now.
func pin(names []string, passwd, group string) string {
	var rules strings.Builder
	groups := map[string]string{}
	for line := range strings.Lines(group) {
		if f := strings.Split(line, ":"); len(f) == 4 {
			groups[f[2]] = f[0]
			if slices.Contains(names, f[0]) {
				fmt.Fprintf(&rules, "g %s %s\n", f[0], f[2])
			}
		}
	}
	for line := range strings.Lines(passwd) {
		if f := strings.Split(strings.TrimSpace(line), ":"); len(f) == 7 && slices.Contains(names, f[0]) {
			fmt.Fprintf(&rules, "u %s %s:%s - %q %q\n", f[0], f[2], cmp.Or(groups[f[3]], f[3]), f[5], f[6])
		}
	}
	return rules.String()
}
