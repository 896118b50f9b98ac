package spec

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	ignerrors "github.com/coreos/ignition/v2/config/shared/errors"
	"github.com/coreos/ignition/v2/config/v3_4"
	"github.com/coreos/ignition/v2/config/v3_4/types"
)

var butaneKey = regexp.MustCompile(`(?m)^\s*(variant|storage|systemd|passwd):`)

// ParseIgnitionSnippet takes an Ignition config of spec 3.0 to 3.4, and
// returns it compact and with sorted keys.
func ParseIgnitionSnippet(s string) (string, error) {
	snippet, err := sortedJSON([]byte(word(s)))
	return snippet, cmp.Or(failure(DecodeIgnitionSnippet(s)), err)
}

// DecodeIgnitionSnippet checks a snippet and translates it to spec 3.4.
func DecodeIgnitionSnippet(s string) (types.Config, error) {
	if err := checkSize("the snippet", len(s), MaxSnippetBytes); err != nil {
		return types.Config{}, err
	}
	text := word(s)
	var butane struct{ Variant string }
	err := json.Unmarshal([]byte(text), &butane)
	if butane.Variant != "" || (!strings.HasPrefix(text, "{") && butaneKey.MatchString(text)) {
		return types.Config{}, errors.New("the snippet is Butane, not Ignition JSON; convert it with the butane program or the ct provider's ct_config data source")
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + strings.Count(text[:syntax.Offset], "\n")
		return types.Config{}, fmt.Errorf("the snippet is not valid JSON, at line %d: %w", line, err)
	}
	config, report, err := v3_4.ParseCompatibleVersion([]byte(text))
	if errors.Is(err, ignerrors.ErrUnknownVersion) || errors.Is(err, ignerrors.ErrInvalidVersion) {
		return types.Config{}, errors.New(`the snippet's ignition.version is missing or not supported; set it to "3.4.0", or another from 3.0.0 on`)
	}
	var problems []error
	for _, entry := range report.Entries {
		// Ignition only warns of a misspelt key, and boots without it.
		if entry.Kind.IsFatal() || strings.HasPrefix(strings.ToLower(entry.Message), "unused key") {
			problems = append(problems, fmt.Errorf("the snippet is not valid Ignition: %s", entry))
		}
	}
	if err != nil && len(problems) == 0 {
		problems = append(problems, fmt.Errorf("the snippet is not valid Ignition: %w", err))
	}
	if err == nil {
		problems = slices.Concat(problems, forbiddenSections(config), forbiddenPaths(config.Storage), forbiddenUnits(config.Systemd))
	}
	return config, errors.Join(problems...)
}

func forbiddenSections(c types.Config) []error {
	const erases = "a live node runs Ignition at every boot, and an unattended boot must never partition or format; declare a data disk in volumes, or mount an existing filesystem with a systemd mount unit"
	formats := slices.ContainsFunc(c.Storage.Filesystems, func(f types.Filesystem) bool {
		// A format alone is enough: Ignition makes the filesystem if it finds none.
		return f.Format != nil || (f.WipeFilesystem != nil && *f.WipeFilesystem)
	})
	var problems []error
	for _, section := range []struct {
		used         bool
		name, reason string
	}{
		{len(c.Storage.Disks) > 0, "storage.disks", erases},
		{len(c.Storage.Raid) > 0, "storage.raid", erases},
		{len(c.Storage.Luks) > 0, "storage.luks", erases},
		{formats, "storage.filesystems", erases},
		{len(c.KernelArguments.ShouldExist)+len(c.KernelArguments.ShouldNotExist) > 0, "kernelArguments", "Ignition would edit a boot loader on disk; use kernel_args"},
		{len(c.Ignition.Config.Merge) > 0 || c.Ignition.Config.Replace.Source != nil, "ignition.config", "a config fetched at boot cannot be checked for steps that erase disks; give it as another snippet"},
	} {
		if section.used {
			problems = append(problems, fmt.Errorf("a snippet cannot use %s: %s", section.name, section.reason))
		}
	}
	return problems
}

func forbiddenPaths(s types.Storage) []error {
	var paths []string
	for _, f := range s.Files {
		paths = append(paths, f.Path)
	}
	for _, d := range s.Directories {
		paths = append(paths, d.Path)
	}
	for _, l := range s.Links {
		paths = append(paths, l.Path)
	}
	var problems []error
	for _, p := range paths {
		p = path.Clean(p)
		if r, ok := reservationOf(p, slices.Concat(systemPaths, persistedPaths)); ok {
			problems = append(problems, fmt.Errorf("a snippet cannot write %s: %s", p, r.reason))
		}
	}
	return problems
}

// forbiddenUnits keeps a snippet from replacing what opens the persistent
// partition, or what makes the kubelet wait for it.
func forbiddenUnits(s types.Systemd) []error {
	var problems []error
	for _, unit := range s.Units {
		if strings.HasPrefix(unit.Name, "liveboot-") && (unit.Contents != nil || unit.Enabled != nil || unit.Mask != nil) {
			problems = append(problems, fmt.Errorf("a snippet cannot replace, disable or mask %s, since names that start with liveboot- are reserved; add a drop-in, or choose another name", unit.Name))
		}
		for _, dropIn := range unit.Dropins {
			if strings.Contains(dropIn.Name, "-liveboot") {
				problems = append(problems, fmt.Errorf("the drop-in name %s of %s is reserved; choose one without -liveboot", dropIn.Name, unit.Name))
			}
		}
	}
	return problems
}
