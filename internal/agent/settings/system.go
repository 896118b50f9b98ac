//go:build linux

package settings

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/files"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/reload"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/self"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

type system struct {
	Digest string      `json:"digest"`
	Files  []spec.File `json:"files"`
	// Former are the files that were dropped. Boot data that is out of date would bring them back.
	Former []spec.File                   `json:"former"`
	Spared []string                      `json:"spared"`
	Logins map[string]spec.RegistryLogin `json:"logins"`
}

func systemPath(n self.Node) string { return Dir(n) + "/system.json" }

func hasPath(all []spec.File, path string) bool {
	return slices.ContainsFunc(all, func(f spec.File) bool { return f.Path == path })
}

func isCA(path string) bool {
	matches, _ := filepath.Match(nodeapi.CAFiles, path)
	return matches
}

// Put stores the settings, and writes their files.
func Put(n self.Node, o nodeapi.PutSettings) (warnings []string, err error) {
	old := loadOrZero[system](systemPath(n))
	next := system{Digest: o.Digest, Files: o.Files, Spared: o.Spared, Logins: map[string]spec.RegistryLogin{}}
	for host, login := range o.Logins {
		if kept, ok := old.Logins[host]; login == nil && !ok {
			return nil, fmt.Errorf("neither the node nor the provider has a login for %s; add one to the provider's registry_credentials", host)
		} else if next.Logins[host] = kept; login != nil {
			next.Logins[host] = *login
		}
	}
	for _, f := range slices.Concat(old.Former, old.Files, o.Former) {
		// The files of CAs are known by their names.
		if !slices.Contains(o.Files, f) && !slices.Contains(next.Former, f) && !isCA(f.Path) {
			next.Former = append(next.Former, f)
		}
	}
	if err := save(systemPath(n), next); err != nil {
		return nil, err
	}
	return nil, errors.Join(next.apply(n), reload.Clock())
}

// RestoreSystem lays the stored settings over those of the boot data. The caller has their readers told.
func RestoreSystem(n self.Node) error {
	s, err := load[system](systemPath(n))
	if s == nil {
		return err
	}
	return s.apply(n)
}

// differences leaves out the paths that the user declares, as those files win.
func (s system) differences(declared []string) (write []spec.File, remove []string) {
	isOurs := func(path string) bool { return !slices.Contains(declared, path) && !slices.Contains(s.Spared, path) }
	for _, f := range s.Files {
		if isOurs(f.Path) && !isPresent(f) {
			write = append(write, f)
		}
	}
	remove, _ = filepath.Glob(nodeapi.CAFiles)
	for _, f := range s.Former {
		// With other content, the file is someone else's by now.
		if isPresent(f) {
			remove = append(remove, f.Path)
		}
	}
	return write, slices.DeleteFunc(remove, func(path string) bool { return !isOurs(path) || hasPath(s.Files, path) })
}

func isPresent(f spec.File) bool {
	content, err := os.ReadFile(f.Path)
	return err == nil && string(content) == f.Content
}

func (s system) apply(n self.Node) error {
	declared := files.Paths(n)
	problems := []error{putLogins(s.Logins, declared)}
	if n.Hosted {
		return problems[0]
	}
	write, remove := s.differences(declared)
	for _, path := range remove {
		problems = append(problems, reload.Note(path), os.Remove(path))
		if filepath.Base(path) == "hosts.toml" {
			// While a registry has a directory, containerd does not use the mirror for all others.
			_ = os.Remove(filepath.Dir(path))
		}
	}
	for _, f := range write {
		problems = append(problems, reload.Note(f.Path), sys.WriteFile(f.Path, f.Content, f.Mode))
	}
	return errors.Join(problems...)
}

func describeSystem(n self.Node, status *nodeapi.Settings) error {
	s, err := load[system](systemPath(n))
	if s == nil {
		return err
	}
	status.System, status.Logins = s.Digest, map[string]string{}
	for host, login := range s.Logins {
		status.Logins[host] = login.Digest(n.ClusterID)
	}
	if present, wanted, err := withLogins(s.Logins); err != nil || present != wanted {
		status.Changed = append(status.Changed, nodeapi.ContainerdConfig)
	}
	if !n.Hosted {
		write, remove := s.differences(files.Paths(n))
		for _, f := range write {
			status.Changed = append(status.Changed, f.Path)
		}
		status.Changed = append(status.Changed, remove...)
	}
	for _, path := range reload.Owed() {
		status.Changed = append(status.Changed, nodeapi.ReaderOf+path)
	}
	return nil
}
