//go:build linux

package settings

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/self"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

type account struct {
	uid, gid int
	// ssh is its directory of that name.
	ssh string
}

// findAccount asks getent, since Flatcar keeps users outside /etc/passwd.
func findAccount(name string) (a account, err error) {
	line, err := sys.Run("getent", "passwd", name)
	fields := strings.Split(line, ":")
	if err != nil || len(fields) < 6 {
		return a, fmt.Errorf("the machine has no user %s", name)
	}
	uid, uidErr := strconv.Atoi(fields[2])
	gid, gidErr := strconv.Atoi(fields[3])
	return account{uid: uid, gid: gid, ssh: fields[5] + "/.ssh"}, errors.Join(uidErr, gidErr)
}

// fragment is liveboot's among the files from which Flatcar makes authorized_keys anew.
func (a account) fragment(n self.Node) string {
	if n.Hosted {
		return a.ssh + "/authorized_keys.d/liveboot"
	}
	return a.ssh + "/authorized_keys.d/ignition"
}

func read(path string) string {
	text, _ := os.ReadFile(path) // sshd finds no key in what cannot be read
	return string(text)
}

type keyFile struct {
	owner         account
	path, content string
}

func (a account) edits(n self.Node, k keys, adds bool) (edits []keyFile) {
	for _, path := range []string{a.fragment(n), a.ssh + "/authorized_keys"} {
		isFragment, present := path == a.fragment(n), read(path)
		if isFragment && n.Hosted && !sys.Exists(filepath.Dir(path)) {
			continue
		}
		var kept []string
		for line := range strings.Lines(present) {
			if !k.drops(n, line) {
				kept = append(kept, line)
			}
		}
		content := strings.Join(kept, "")
		if missing := without(k.Keys, spec.KeysIn(content)); adds && len(missing) > 0 {
			if content != "" && !strings.HasSuffix(content, "\n") {
				content += "\n"
			}
			content += strings.Join(missing, "\n") + "\n"
		}
		if content != present {
			edits = append(edits, keyFile{a, path, content})
		}
	}
	return edits
}

// drops is true for the line of a revoked key. On a host, one with a comment is not liveboot's, which writes none.
func (k keys) drops(n self.Node, line string) bool {
	if n.Hosted {
		return slices.Contains(k.Revoked, strings.TrimSpace(line))
	}
	return slices.ContainsFunc(spec.KeysIn(line), func(key string) bool { return slices.Contains(k.Revoked, key) })
}

// write gives the file its owner before its name, since sshd reads it as that user.
func (f keyFile) write() error {
	path := f.path
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	for _, dir := range []string{f.owner.ssh, filepath.Dir(path)} {
		if !sys.Exists(dir) {
			if err := errors.Join(os.MkdirAll(filepath.Dir(dir), 0o755), os.Mkdir(dir, 0o700), os.Chown(dir, f.owner.uid, f.owner.gid)); err != nil {
				return err
			}
		}
	}
	// Flatcar would take a file that is left among the fragments for one of them.
	staged := filepath.Join(strings.TrimSuffix(filepath.Dir(path), "/authorized_keys.d"), ".liveboot.keys")
	if err := sys.WriteFile(staged, f.content, 0o600); err != nil {
		return err
	}
	if err := os.Lchown(staged, f.owner.uid, f.owner.gid); err != nil {
		return err
	}
	return sys.Rename(staged, path)
}
