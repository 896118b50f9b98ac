//go:build linux

package onnode

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/self"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
)

const (
	snapshots = self.Mount + "/snapshots/"
	database  = "/var/lib/etcd/member/snap/db"
)

func (s series) save() error {
	if err := os.MkdirAll(snapshots, 0o700); err != nil {
		return err
	}
	held, err := awaitLock("snapshot.lock")
	if err != nil {
		return err
	}
	defer held.Close()
	if err := removeUnfinished(); err != nil {
		return err
	}
	if err := checkRoom(); err != nil {
		return err
	}
	const pki = etc + "pki/etcd/"
	cmd := exec.Command("etcdctl", "--endpoints", "https://localhost:2379", "--cacert", pki+"ca.crt",
		"--cert", pki+"healthcheck-client.crt", "--key", pki+"healthcheck-client.key",
		"--command-timeout", "10m", "snapshot", "save", snapshots+s.name(time.Now()))
	cmd.Env = append(os.Environ(), "ETCDCTL_API=3")
	if err := held.run(cmd); err != nil {
		return err
	}
	return s.prune(snapshots)
}

func removeUnfinished() error {
	parts, err := filepath.Glob(snapshots + "*.part")
	if err != nil {
		return err
	}
	for _, part := range parts {
		if err := os.Remove(part); err != nil {
			return err
		}
	}
	return nil
}

// A full partition would stop the node, and etcd itself unless that is on a volume.
func checkRoom() error {
	var db, dir unix.Stat_t
	if err := unix.Stat(database, &db); err != nil {
		return fmt.Errorf("%s: %w", database, err)
	}
	if err := unix.Stat(snapshots, &dir); err != nil {
		return fmt.Errorf("%s: %w", snapshots, err)
	}
	needed := db.Size + 1<<30
	if db.Dev == dir.Dev {
		needed += db.Size
	}
	_, free, err := sys.Space(snapshots)
	if err == nil && free < needed {
		err = fmt.Errorf("the persistent partition has %d MiB free, and a snapshot asks for %d; remove some from %s", free>>20, needed>>20, filepath.Clean(snapshots))
	}
	return err
}
