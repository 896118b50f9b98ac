//go:build linux

package tasks

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/self"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
)

const (
	// seedNote lies in a seed until init has finished, and names the member that it was made for.
	seedNote = "liveboot-seed"
	seedLog  = self.Run + "/etcd-seed.log"
)

// seedEtcd makes the data of a new cluster of one, which etcd's manifest does not let it do, unless there is data to go on with.
func seedEtcd(c config) error {
	m, err := ownMember(c)
	if err != nil {
		return err
	}
	if needed, err := needsSeed(m); err != nil || !needed {
		return err
	}
	return withEtcdPrograms(func(programs, _ string) error {
		flags := append(m.newClusterFlags(), "--advertise-client-urls", c.url("2379"),
			"--listen-peer-urls", "http://127.0.0.1:0", "--listen-client-urls", "http://127.0.0.1:0")
		return inOrder(
			func() error { return remove(newEtcdDir) },
			func() error { return runUntilReady(exec.Command(programs+"/etcd", flags...)) },
			func() error { return os.WriteFile(newEtcdDir+"/member/"+seedNote, []byte(m.String()+"\n"), 0o644) },
			installNewEtcdData,
		)
	})
}

func needsSeed(m member) (bool, error) {
	if hasData, err := etcdHasData(); err != nil || !hasData {
		return true, err
	}
	// A seed that has never run may be of an attempt with another name or address.
	if started, err := anyExists(nodeapi.EtcdManifest); err != nil || started {
		return false, err
	}
	note, err := os.ReadFile(etcdData + "/" + seedNote)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return strings.TrimSpace(string(note)) != m.String(), err
}

// runUntilReady has etcd make its first data, and shut down.
func runUntilReady(etcd *exec.Cmd) error {
	log, err := os.Create(seedLog)
	if err != nil {
		return err
	}
	defer log.Close()
	etcd.Stdout, etcd.Stderr = log, log
	ended, err := start(etcd)
	if err != nil {
		return err
	}
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		// Looking in this order, the log of an etcd that has ended is whole.
		gone := len(ended) > 0
		text, _ := os.ReadFile(seedLog)
		if !gone && strings.Contains(string(text), "ready to serve client requests") {
			break
		}
		if gone || time.Now().After(deadline) {
			_ = etcd.Process.Kill()
			return fmt.Errorf("%s\netcd did not make its first data; see %s", sys.Tail(string(text), 4), seedLog)
		}
	}
	if err := etcd.Process.Signal(syscall.SIGTERM); err != nil {
		return named("etcd", err)
	}
	// Once it has shut down, it ends by the same signal.
	err = <-ended
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Sys().(syscall.WaitStatus).Signal() == syscall.SIGTERM {
		return nil
	}
	return err
}
