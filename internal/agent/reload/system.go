//go:build linux

package reload

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
)

const sysctlFiles = "/etc/sysctl.d/*.conf"

// oneShots are the programs that a boot runs before the partition is open, in that order. Each is given
// only the changed files, since the OS's own would undo what has been set since.
var oneShots = []struct {
	pattern string
	command []string
}{
	{"/etc/modules-load.d/*.conf", []string{"/usr/lib/systemd/systemd-modules-load"}},
	{sysctlFiles, []string{"/usr/lib/systemd/systemd-sysctl"}},
	{"/etc/sysusers.d/*.conf", []string{"systemd-sysusers"}},
	{"/etc/tmpfiles.d/*.conf", []string{"systemd-tmpfiles", "--create"}},
}

// daemons lose nothing by a restart.
var daemons = []string{"journald", "resolved", "timesyncd"}

// tellSystem only warns of a failure. The file is the user's, and a boot would get past it too.
func (r *round) tellSystem() {
	for _, shot := range oneShots {
		changed := r.matching(shot.pattern)
		present := slices.DeleteFunc(slices.Clone(changed), func(file string) bool { return !sys.Exists(file) })
		for _, file := range changed {
			if !slices.Contains(present, file) {
				r.warn("What %s has set stays until the next boot.", file)
			}
		}
		if len(present) == 0 {
			continue
		}
		args := slices.Concat(shot.command[1:], present)
		if shot.pattern == sysctlFiles {
			args = sysctlArgs(shot.command[0], present[0])
		}
		r.check(present, sys.Do(shot.command[0], args...))
	}
	for _, daemon := range daemons {
		if changed := r.matching("/etc/systemd/"+daemon+".conf", "/etc/systemd/"+daemon+".conf.d"); len(changed) > 0 {
			r.check(changed, r.restart("systemd-"+daemon+".service"))
		}
	}
	for _, file := range r.matching("/etc/modprobe.d/*.conf") {
		r.warn("%s counts for modules that are loaded from now on. For one that the boot loads, use kernel_args.", file)
	}
	r.atBootOnly(r.matching("/etc/udev/rules.d"), func() error {
		return errors.Join(sys.Do("udevadm", "control", "--reload"), sys.Do("udevadm", "trigger", "--action=change"))
	})
	r.atBootOnly(r.matching("/etc/systemd/network", "/etc/systemd/network/*.d"), func() error { return r.restart("systemd-networkd.service") })
}

// sysctlArgs adds the files that sort after the first changed one, and so win over it at a boot.
func sysctlArgs(program, first string) (args []string) {
	// Without this option, which is new in systemd 252, it is silent on a name that the kernel lacks.
	if help, _ := sys.Run(program, "--help"); strings.Contains(help, "--strict") {
		args = []string{"--strict"}
	}
	all, _ := filepath.Glob(sysctlFiles)
	return append(args, slices.DeleteFunc(all, func(file string) bool { return file < first })...)
}

// atBootOnly is for what could take a disk or the network from a node that is in service.
func (r *round) atBootOnly(changed []string, apply func() error) {
	if r.atBoot && len(changed) > 0 {
		r.check(changed, apply())
		return
	}
	for _, file := range changed {
		r.warn("The change to %s takes effect at the next boot.", file)
	}
}

func (r *round) check(files []string, err error) {
	if err != nil {
		r.warn("Not all of %s has taken effect: %v", files, err)
	}
}
