//go:build linux

package onnode

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
)

const (
	logPath    = "/run/liveboot/puppet.log"
	lockPath   = "/run/liveboot/puppet.lock"
	searchPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/bin:/opt/puppetlabs/bin"
)

// runDetached makes one run. Nothing is written to the caller, who may be gone, until the outcome is saved.
func runDetached(wait bool) error {
	// A run has the same environment whoever starts it.
	unix.Umask(0o022)
	os.Clearenv()
	if err := errors.Join(os.Setenv("HOME", "/root"), os.Setenv("LANG", "C.UTF-8"), os.Setenv("PATH", searchPath)); err != nil {
		return err
	}
	for _, variable := range sys.ProxyVariables() {
		name, value, _ := strings.Cut(variable, "=")
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	lock, err := takeLock(wait)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return report(Outcome{Result: Skipped, Detail: "another run is going"})
	} else if err != nil {
		return err
	}
	defer lock.Close()
	log, err := os.OpenFile(logPath, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	// A run that is told to stop still leaves an outcome.
	ctx, stop := signal.NotifyContext(context.Background(), unix.SIGTERM, unix.SIGINT, unix.SIGHUP)
	defer stop()
	r := run{lock: lock, log: log}
	return report(r.complete(ctx))
}

func takeLock(wait bool) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(lockPath), 0o755); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(lockPath, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	how := unix.LOCK_EX
	if !wait {
		how |= unix.LOCK_NB
	}
	if err := unix.Flock(int(f.Fd()), how); err != nil {
		return nil, errors.Join(fmt.Errorf("locking %s: %w", lockPath, err), f.Close())
	}
	return f, nil
}

func report(o Outcome) error {
	o.At = time.Now().UTC().Truncate(time.Second)
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(o); err != nil {
		return err
	}
	if o.Result != Skipped {
		// sys.WriteFile would share its staging name with the agent's other work in this directory.
		const staged = OutcomePath + ".new"
		if err := os.WriteFile(staged, text.Bytes(), 0o644); err != nil {
			return err
		}
		if err := os.Rename(staged, OutcomePath); err != nil {
			return err
		}
	}
	_, err := text.WriteTo(os.Stdout)
	return err
}
