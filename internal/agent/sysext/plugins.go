//go:build linux

package sysext

import (
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
)

// BeforeKubelet replaces each network plugin that is running by a copy. The kubelet's
// unit writes over the plugins before each start, which fails on a program that runs.
func BeforeKubelet() (err error) {
	shipped, _ := filepath.Glob("/usr/local/bin/cni/*")
	for _, plugin := range shipped {
		path, _ := filepath.EvalSymlinks("/opt/cni/bin/" + filepath.Base(plugin))
		if info, errStat := os.Stat(path); errStat == nil && info.Mode().IsRegular() && isRunning(path) {
			err = errors.Join(err, sys.CopyFile(path, path, info.Mode()))
		}
	}
	return err
}

func isRunning(program string) bool {
	f, err := os.OpenFile(program, os.O_WRONLY, 0)
	if err == nil {
		_ = f.Close()
	}
	return errors.Is(err, unix.ETXTBSY)
}
