//go:build linux

package settings

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/self"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// tuning is what has been done to the running kernel.
type tuning struct {
	// Earlier maps a sysctl to its value before it was first set, and Shown to how the kernel prints the value that it took.
	Earlier map[string]string `json:"earlier"`
	Shown   map[string]string `json:"shown"`
	// Listed tells of each loaded module whether it is in /sys/module. An alias, or a built-in one, may not be.
	Listed map[string]bool `json:"listed"`
}

func kernelPath(n self.Node) string { return Dir(n) + "/kernel.json" }

// tuningPath lasts for one boot, but on a host, where no agent runs at a boot to find the earlier values again.
func tuningPath(n self.Node) string {
	if n.Hosted {
		return Dir(n) + "/tuning.json"
	}
	return self.Run + "/tuning.json"
}

// bootFiles serve a host's own boot. On any node, udev applies the sysctls of a link from them when that appears.
func bootFiles(n self.Node, k spec.Kernel) []spec.File {
	root := "/run"
	if n.Hosted {
		root = "/etc"
	}
	var sysctls, modules strings.Builder
	for _, name := range slices.Sorted(maps.Keys(k.Sysctls)) {
		fmt.Fprintf(&sysctls, "%s = %s\n", name, k.Sysctls[name])
	}
	for _, module := range k.Modules {
		fmt.Fprintln(&modules, module)
	}
	return []spec.File{
		{Path: root + "/sysctl.d/zz-liveboot.conf", Content: sysctls.String(), Mode: 0o644},
		{Path: root + "/modules-load.d/zz-liveboot.conf", Content: modules.String(), Mode: 0o644},
	}
}

// Tune stores what the kernel is to have, and sets it. One thing that the kernel refuses holds up no other.
func Tune(n self.Node, o nodeapi.TuneKernel) (warnings []string, err error) {
	if o.Kernel.IsZero() && !sys.Exists(kernelPath(n)) {
		return nil, nil
	}
	if err := save(kernelPath(n), o.Kernel); err != nil {
		return nil, err
	}
	return tune(n, o.Kernel)
}

// RestoreKernel comes after the extensions and the declared files, which may have modules and their options.
func RestoreKernel(n self.Node) error {
	k, err := load[spec.Kernel](kernelPath(n))
	if k != nil {
		_, err = tune(n, *k)
	}
	return err
}

func tune(n self.Node, k spec.Kernel) (warnings []string, err error) {
	old := loadOrZero[tuning](tuningPath(n))
	t := tuning{Earlier: maps.Collect(maps.All(old.Earlier)), Shown: map[string]string{}, Listed: map[string]bool{}}
	var problems []error
	for _, module := range slices.Sorted(maps.Keys(old.Listed)) {
		if !slices.Contains(k.Modules, module) {
			warnings = append(warnings, "The module "+module+" stays loaded until the next boot.")
		}
	}
	for _, module := range k.Modules {
		if err := loadModule(module); err != nil {
			problems = append(problems, fmt.Errorf("the kernel module %s cannot be loaded: %w", module, err))
		} else {
			t.Listed[module] = isListed(module)
		}
	}
	for name := range k.Sysctls {
		if _, noted := t.Earlier[name]; !noted {
			if value, err := readSysctl(name); err == nil {
				t.Earlier[name] = value
			}
		}
	}
	if err := save(tuningPath(n), t); err != nil {
		return warnings, err
	}
	warnings = append(warnings, t.restoreDropped(k)...)
	problems = append(problems, t.set(k), save(tuningPath(n), t))
	for _, f := range bootFiles(n, k) {
		if f.Content == "" {
			problems = append(problems, os.RemoveAll(f.Path))
		} else if !isPresent(f) {
			problems = append(problems, sys.WriteFile(f.Path, f.Content, f.Mode))
		}
	}
	return warnings, errors.Join(problems...)
}

func (t tuning) restoreDropped(k spec.Kernel) (warnings []string) {
	for _, name := range slices.Sorted(maps.Keys(t.Earlier)) {
		if _, stays := k.Sysctls[name]; stays {
			continue
		}
		if err := writeSysctl(name, t.Earlier[name]); err != nil && !errors.Is(err, os.ErrNotExist) {
			warnings = append(warnings, fmt.Sprintf("The sysctl %s keeps its value until the next boot, as the kernel does not take the earlier one: %v.", name, err))
		}
		delete(t.Earlier, name)
	}
	return warnings
}

// set reads the values back only at the end, since one sysctl may change another.
func (t tuning) set(k spec.Kernel) error {
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(k.Sysctls)) {
		if err := writeSysctl(name, k.Sysctls[name]); errors.Is(err, os.ErrNotExist) {
			problems = append(problems, fmt.Errorf("the kernel has no sysctl %s; check the name, or add the module that has it to kernel_modules", name))
		} else if err != nil {
			problems = append(problems, fmt.Errorf("the kernel refuses the sysctl %s: %w", name, err))
		} else {
			t.Shown[name] = ""
		}
	}
	for name := range t.Shown {
		t.Shown[name], _ = readSysctl(name) // some can only be written
	}
	return errors.Join(problems...)
}

func isListed(module string) bool { return sys.Exists("/sys/module/" + module) }

func loadModule(module string) error {
	if isListed(module) {
		return nil
	}
	return sys.Do("modprobe", "--", module)
}

func readSysctl(name string) (string, error) {
	value, err := os.ReadFile(spec.SysctlPath(name))
	return strings.Join(strings.Fields(string(value)), " "), err
}

// writeSysctl makes one write, as the kernel would pass over the rest of a value that it took in part.
func writeSysctl(name, value string) error {
	if present, err := readSysctl(name); err == nil && present == value {
		return nil
	}
	fd, err := syscall.Open(spec.SysctlPath(name), syscall.O_WRONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer syscall.Close(fd)
	taken, err := syscall.Write(fd, []byte(value+"\n"))
	if err == nil && taken < len(value) {
		return errors.New("it takes only a part of the value")
	}
	return err
}

func describeKernel(n self.Node, status *nodeapi.Settings) error {
	k, err := load[spec.Kernel](kernelPath(n))
	if k == nil || n.IsInstaller() {
		return err
	}
	status.Kernel = k.Digest()
	t := loadOrZero[tuning](tuningPath(n))
	for _, name := range slices.Sorted(maps.Keys(k.Sysctls)) {
		shown, taken := t.Shown[name]
		if present, _ := readSysctl(name); !taken || present != shown {
			status.Changed = append(status.Changed, "the sysctl "+name)
		}
	}
	for _, module := range k.Modules {
		if listed, loaded := t.Listed[module]; !loaded || listed && !isListed(module) {
			status.Changed = append(status.Changed, "the kernel module "+module)
		}
	}
	for _, f := range bootFiles(n, *k) {
		if read(f.Path) != f.Content {
			status.Changed = append(status.Changed, f.Path)
		}
	}
	return nil
}
