//go:build linux

package keep

import "github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"

const journal = "/var/log/journal"

// keepJournal lets journald write out what it has held in /run since the boot.
func keepJournal() error {
	if !sys.Exists(journal) || sys.IsOnRoot(journal) {
		if err := Expose(journal); err != nil {
			return err
		}
	}
	// This gives the directory its group and its access lists. A filesystem may refuse some of that.
	_ = sys.Do("systemd-tmpfiles", "--create", "--prefix", journal)
	return sys.Do("timeout", "60", "journalctl", "--flush")
}
