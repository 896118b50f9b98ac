package ignition

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/liveboot/terraform-provider-liveboot/internal/kubeadm"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// This file merges a node's settings into containerd's main file. Its own
// imports will not do: 1.7 lets an imported file replace a plugin's whole table.

const (
	maxContainerdBytes = 64 << 10
	criPlugin          = "io.containerd.grpc.v1.cri"
)

// A table is TOML's. Each plugin, and each runtime, has keys of its own.
type table = map[string]any

// containerdSections are the top-level keys of version 2. containerd would pass over any other.
var containerdSections = []string{
	"cgroup", "debug", "disabled_plugins", "grpc", "imports", "metrics", "oom_score", "plugin_dir", "plugins",
	"proxy_plugins", "required_plugins", "root", "state", "stream_processors", "temp", "timeouts", "ttrpc", "version",
}

func cri(keys ...string) []string { return append([]string{"plugins", criPlugin}, keys...) }

// fixedSettings can only be given the value that they have in liveboot's file.
var fixedSettings = []struct {
	keys   []string
	reason string
}{
	{[]string{"version"}, "only version 2 is read by both containerd 1.7 and 2"},
	{[]string{"imports"}, "containerd 1.7 lets an imported file replace a plugin's whole table; give those settings here"},
	{[]string{"root"}, "images are kept there; to give them a disk, declare a volume with the path " + spec.ContainerdDirectory},
	{[]string{"state"}, "it must be empty after a boot"},
	{[]string{"grpc", "address"}, "the kubelet connects there"},
	{cri("sandbox_image"), "it follows kubeadm's imageRepository, which kubeadm_patches can set"},
	{cri("containerd", "runtimes", "runc", "options", "SystemdCgroup"), "the kubelet leaves cgroups to systemd"},
	{cri("registry", "config_path"), "the cluster's mirrors.registries are there"},
	{cri("registry", "mirrors"), "containerd refuses it beside config_path; use the cluster's mirrors.registries"},
	{cri("registry", "configs"), "boot data is public and cannot hold a login; use the cluster's registry_logins, and its ca_bundle for a CA"},
	{cri("registry", "auths"), "boot data is public and cannot hold a login"},
}

// ParseContainerdConfig takes TOML, and returns it sorted and without comments,
// so that only a change of its meaning reboots a node.
func ParseContainerdConfig(s string) (string, error) {
	if len(s) > maxContainerdBytes {
		return "", fmt.Errorf("the settings are %d bytes long, and the limit is %d", len(s), maxContainerdBytes)
	}
	settings, err := readTOML(strings.TrimPrefix(s, "\ufeff"))
	if err != nil {
		return "", err
	}
	ours, err := readTOML(containerdConfig(""))
	if err != nil {
		return "", err
	}
	problems := checkNames(settings)
	for _, fixed := range fixedSettings {
		if value := lookUp(settings, fixed.keys...); value != nil && !reflect.DeepEqual(value, lookUp(ours, fixed.keys...)) {
			problems = append(problems, fmt.Errorf("%s cannot be changed: %s", strings.Join(fixed.keys, "."), fixed.reason))
		}
	}
	if err := errors.Join(append(problems, merge(ours, settings))...); err != nil {
		return "", err
	}
	delete(settings, "version")
	return writeTOML(settings)
}

func checkNames(settings table) (problems []error) {
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if !slices.Contains(containerdSections, key) {
			problems = append(problems, fmt.Errorf("containerd has no setting %q at the top level; it has %s", key, strings.Join(containerdSections, ", ")))
		}
	}
	plugins, _ := settings["plugins"].(table)
	for _, name := range slices.Sorted(maps.Keys(plugins)) {
		if strings.Count(name, ".") < 3 || strings.HasPrefix(name, "io.containerd.cri.v1.") {
			problems = append(problems, fmt.Errorf("config version 2 has no plugin %q; give its whole name in quotes, like [plugins.%q]", name, criPlugin))
		}
	}
	return problems
}

// CheckContainerdConfig refuses settings that the rest of the node's declaration would undo, or be undone by.
func CheckContainerdConfig(n spec.Managed, secrets []spec.File) error {
	if n.ContainerdConfig == "" {
		return nil
	}
	if slices.ContainsFunc(slices.Concat(n.Pooled().Files, secrets), func(f spec.File) bool { return f.Path == ContainerdPath }) {
		return errors.New("one of the node's files replaces " + ContainerdPath + ", and these settings with it; remove that file")
	}
	settings, err := readTOML(n.ContainerdConfig)
	if err != nil || n.WantedExtensions()["nvidia-runtime"] == "" {
		return err
	}
	// The agent adds that runtime only to a file which leaves this table to it.
	section, _ := lookUp(settings, cri("containerd")...).(table)
	if slices.ContainsFunc(slices.Collect(maps.Values(section)), isValue) && lookUp(section, "runtimes", "nvidia") == nil {
		return fmt.Errorf("with keys in [plugins.%q.containerd], nvidia-runtime does not add its runtime; give runtimes.nvidia and default_runtime_name there too", criPlugin)
	}
	return nil
}

func mergedContainerdConfig(c spec.Cluster, text string) (string, error) {
	config, err := readTOML(containerdConfig(pauseLine(c)))
	if err != nil {
		return "", err
	}
	settings, err := readTOML(text)
	if err != nil {
		return "", err
	}
	if err := merge(config, settings); err != nil {
		return "", err
	}
	merged, err := writeTOML(config)
	// An upgrade finds the line by its comment.
	return strings.Replace(merged, "\nsandbox_image = '"+kubeadm.PauseImage(c)+"'\n", "\n"+pauseLine(c), 1), err
}

func merge(into, from table) error {
	for _, key := range slices.Sorted(maps.Keys(from)) {
		present, value := into[key], from[key]
		if present != nil && reflect.TypeOf(present) != reflect.TypeOf(value) {
			return fmt.Errorf("%s has a value of the wrong type; see containerd config default", key)
		}
		if section, ok := present.(table); !ok {
			into[key] = value
		} else if err := merge(section, value.(table)); err != nil {
			return err
		}
	}
	return nil
}

func isValue(v any) bool {
	_, isTable := v.(table)
	return !isTable
}

func lookUp(value any, keys ...string) any {
	for _, key := range keys {
		section, _ := value.(table)
		value = section[key]
	}
	return value
}

func readTOML(text string) (table, error) {
	t := table{}
	// At the very end of a text, the library would give line 1 as the place of an error.
	err := toml.Unmarshal([]byte(text+"\n"), &t)
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		return nil, fmt.Errorf("the settings are not valid TOML, at line %d: %w", line, err)
	}
	if err != nil {
		return nil, fmt.Errorf("the settings are not valid TOML: %w", err)
	}
	return t, nil
}

// writeTOML gives no header to a table that only holds others, so that text which is appended can still define it.
func writeTOML(t table) (string, error) {
	data, err := toml.Marshal(t)
	lines := slices.Collect(strings.Lines(string(data)))
	var text strings.Builder
	for i, line := range lines {
		name, isHeader := strings.CutSuffix(line, "]\n")
		if !isHeader || i+1 == len(lines) || !strings.HasPrefix(lines[i+1], name+".") {
			text.WriteString(line)
		}
	}
	return text.String(), err
}
