//go:build linux

package files

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/self"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// Every installed path has an entry in a ledger, with the file that it shadows, if any. A ledger has to
// last just as long as the files that it lists, so there is one in the store and one on the root filesystem.
const rootLedger = "/var/lib/liveboot/installed"

func storeLedger(n self.Node) string { return n.Store() + "/installed" }

type entry struct{ dir, path string }

func ledgerEntries(n self.Node) (entries []entry, err error) {
	for _, ledger := range []string{storeLedger(n), rootLedger} {
		dirs, _ := filepath.Glob(ledger + "/[0-9a-f]*")
		for _, dir := range dirs {
			path, err := os.ReadFile(dir + "/path")
			if err != nil {
				return nil, err
			}
			entries = append(entries, entry{dir: dir, path: strings.TrimSuffix(string(path), "\x00")})
		}
	}
	return entries, nil
}

func enter(n self.Node, f spec.File) error {
	name := fmt.Sprintf("/%x", sha256.Sum256([]byte(f.Path)))
	ledger := rootLedger
	lasts := !n.Hosted && !sys.IsOnRoot(filepath.Dir(f.Path))
	if lasts {
		ledger = storeLedger(n)
	}
	if sys.Exists(ledger+name) || sys.Exists(storeLedger(n)+name) {
		return nil
	}
	staged := ledger + "/" + sys.Staged
	if err := errors.Join(os.RemoveAll(staged), os.MkdirAll(staged, 0o700), sys.WriteFile(staged+"/path", f.Path+"\x00", 0o644)); err != nil {
		return err
	}
	// A file that has moved off the root filesystem with its directory is our own, and shadows nothing.
	if sys.Exists(f.Path) && (!lasts || !isInstalled(f)) {
		if err := errors.Join(sys.Do("cp", "--archive", "--", f.Path, staged+"/shadowed"), sys.SyncFS(staged)); err != nil {
			return err
		}
	}
	return sys.Rename(staged, ledger+name)
}

// withdraw leaves the path as it was before it was declared.
func (e entry) withdraw() error {
	if shadowed := e.dir + "/shadowed"; sys.Exists(shadowed) {
		staged := filepath.Join(filepath.Dir(e.path), sys.Staged)
		if err := errors.Join(os.MkdirAll(filepath.Dir(e.path), 0o755), os.RemoveAll(staged)); err != nil {
			return err
		}
		if err := errors.Join(sys.Do("cp", "--archive", "--", shadowed, staged), sys.SyncFS(filepath.Dir(e.path))); err != nil {
			return err
		}
		if err := sys.Rename(staged, e.path); err != nil {
			return err
		}
	} else if sys.Exists(e.path) && !isDirectory(e.path) {
		if err := errors.Join(os.Remove(e.path), sys.SyncDir(filepath.Dir(e.path))); err != nil {
			return err
		}
	}
	return sys.Discard(e.dir)
}
