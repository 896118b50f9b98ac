//go:build linux

package container

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab"
)

const (
	cgroupRoot = "/sys/fs/cgroup"
	// cgroupList names the cgroups that the rack has made, for the sweep.
	cgroupList = lab.Dir + "/cgroups"
)

// cgroups are the directories of one machine, one in each hierarchy.
type cgroups []string

func cgroupsOf(machine string) (cgroups, error) {
	parents, err := cgroupParents()
	if err != nil {
		return nil, err
	}
	var dirs cgroups
	for _, parent := range parents {
		dirs = append(dirs, filepath.Join(parent, "liveboot-rack-"+machine))
	}
	list, err := os.OpenFile(cgroupList, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	_, err = fmt.Fprintln(list, strings.Join(dirs, "\n"))
	return dirs, errors.Join(err, list.Close())
}

// cgroupParents returns this process's cgroups, so that their limits hold for
// the machines too. With cgroup v2 it returns the root, since a cgroup that has
// processes cannot hand controllers down.
func cgroupParents() ([]string, error) {
	if _, err := os.Stat(cgroupRoot + "/cgroup.controllers"); err == nil {
		for _, controller := range []string{"cpu", "cpuset", "io", "memory", "pids"} {
			if err := os.WriteFile(cgroupRoot+"/cgroup.subtree_control", []byte("+"+controller), 0); err != nil {
				return nil, fmt.Errorf("enabling the %s controller: %w", controller, err)
			}
		}
		return []string{cgroupRoot}, nil
	}

	own, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	var parents []string
	for line := range strings.Lines(string(own)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		hierarchy := strings.TrimPrefix(fields[1], "name=")
		if hierarchy == "" {
			hierarchy = "unified"
		}
		parent := filepath.Join(cgroupRoot, hierarchy, fields[2])
		if _, err := os.Stat(parent); err == nil {
			parents = append(parents, parent)
		}
	}
	return parents, nil
}

func (c cgroups) create() error {
	for _, dir := range c {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
		// A new cpuset of cgroup v1 is empty, and takes no process.
		for _, setting := range []string{"cpuset.cpus", "cpuset.mems"} {
			if value, err := os.ReadFile(filepath.Join(dir, "..", setting)); err == nil {
				if err := os.WriteFile(filepath.Join(dir, setting), value, 0); err != nil {
					return err
				}
			}
		}
		if err := denyHostDisks(dir); err != nil {
			return err
		}
	}
	return nil
}

// denyHostDisks is a second fence, where there is a devices controller. The
// first is that the machine's /dev has only its own disks.
func denyHostDisks(dir string) error {
	deny := filepath.Join(dir, "devices.deny")
	if _, err := os.Stat(deny); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	devices, _ := filepath.Glob("/sys/class/block/*")
	for _, device := range devices {
		if strings.HasPrefix(filepath.Base(device), "loop") {
			continue
		}
		number, err := os.ReadFile(filepath.Join(device, "dev"))
		if err != nil {
			continue
		}
		if err := os.WriteFile(deny, fmt.Appendf(nil, "b %s rw", strings.TrimSpace(string(number))), 0); err != nil {
			return err
		}
	}
	return nil
}

// tree lists a cgroup and those below it, children first.
func tree(dir string) []string {
	var dirs []string
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			dirs = append(dirs, path)
		}
		return nil
	})
	slices.Reverse(dirs)
	return dirs
}

func (c cgroups) signal(signal syscall.Signal) error {
	for _, dir := range tree(c[0]) {
		procs, _ := os.ReadFile(filepath.Join(dir, "cgroup.procs"))
		for _, field := range strings.Fields(string(procs)) {
			if pid, _ := strconv.Atoi(field); pid > 1 {
				if err := syscall.Kill(pid, signal); err != nil && !errors.Is(err, syscall.ESRCH) {
					return err
				}
			}
		}
	}
	return nil
}

// remove waits for the processes, which are dying, to be gone.
func (c cgroups) remove() error {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		var err error
		for _, root := range c {
			for _, dir := range tree(root) {
				// runc freezes a container for a moment now and then, and a frozen process cannot die.
				if state, openErr := os.OpenFile(filepath.Join(dir, "freezer.state"), os.O_WRONLY, 0); openErr == nil {
					_, _ = state.WriteString("THAWED")
					_ = state.Close()
				}
				err = errors.Join(err, os.Remove(dir))
			}
		}
		if err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

// SweepCgroups removes the cgroups of a rack that has ended.
func SweepCgroups() error {
	list, err := os.ReadFile(cgroupList)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return cgroups(strings.FieldsFunc(string(list), func(r rune) bool { return r == '\n' })).remove()
}
