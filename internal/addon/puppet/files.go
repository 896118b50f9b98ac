// Package puppet renders the files with which a node applies a git repository
// with masterless Puppet, and has it make runs.
package puppet

import (
	"bytes"
	"cmp"
	"embed"
	"encoding/json"
	"fmt"
	"path"
	"strings"
	"text/template"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/addon/puppet/onnode"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

const (
	// ScriptPath leads to the program on any node, also on one that 0.1.0 made.
	ScriptPath = spec.LinkDirectory + "/puppet"
	// Timers matches the units that start it.
	Timers = "liveboot-puppet*.timer"

	config = onnode.ConfigDirectory
	units  = "/etc/systemd/system/"
)

var (
	//go:embed shim.sh
	shim string
	//go:embed config units
	sources   embed.FS
	templates = template.Must(template.ParseFS(sources, "config/*", "units/*"))
)

// Facts are given to Puppet as the fact "liveboot". Name is also the certname.
type Facts struct {
	Cluster string `json:"cluster"`
	Name    string `json:"name"`
	Role    string `json:"role"`
	Pool    string `json:"pool"`
}

// A schedule is in seconds. Each wait is Least and a random part of Spread,
// which makes the interval on average.
type schedule struct{ Least, Spread int }

// Files returns a node's files, or none if p is zero.
func Files(p spec.Puppet, nodeValues string, facts Facts) ([]spec.File, error) {
	if p == (spec.Puppet{}) {
		return nil, nil
	}
	p.Manifest = cmp.Or(p.Manifest, spec.DefaultPuppetManifest)
	p.Interval = cmp.Or(p.Interval, spec.DefaultPuppetInterval)
	if err := p.Validate(); err != nil {
		return nil, fmt.Errorf("puppet: %w", err)
	}
	interval, err := time.ParseDuration(p.Interval)
	if err != nil {
		return nil, err
	}
	values, err := hieraData(p.Values, nodeValues)
	if err != nil {
		return nil, fmt.Errorf("puppet_values: %w", err)
	}
	files := []spec.File{
		{Path: onnode.ProgramPath, Content: shim, Mode: 0o755},
		jsonFile("settings.json", onnode.Settings{Repository: p.Repository, Tag: p.Tag, Manifest: p.Manifest, Enforce: p.Enforce, Certname: facts.Name}),
		jsonFile("values.json", values),
		jsonFile("facts.d/liveboot.json", map[string]Facts{"liveboot": facts}),
	}
	seconds := int(interval.Seconds())
	for _, name := range []string{
		config + "hiera.yaml",
		// Debian's Facter reads the first, and its makers' the second. Puppet can name no other.
		"/etc/facter/facter.conf",
		"/etc/puppetlabs/facter/facter.conf",
		units + "kubelet.service.d/30-liveboot-puppet.conf",
		units + "liveboot-puppet.service",
		units + "liveboot-puppet.timer",
		units + "liveboot-puppet-boot.timer",
	} {
		var content strings.Builder
		if err := templates.ExecuteTemplate(&content, path.Base(name), schedule{seconds - seconds/10, seconds / 5}); err != nil {
			return nil, err
		}
		files = append(files, spec.File{Path: name, Content: content.String(), Mode: 0o644})
	}
	return files, nil
}

// hieraData lays each mapping over the one before, key by key. Hiera would
// expand %{...} anywhere in a value, so that is escaped.
func hieraData(layers ...string) (map[string]json.RawMessage, error) {
	data := map[string]json.RawMessage{}
	for _, layer := range layers {
		mapping, err := spec.ParseHieraValues(layer)
		if err != nil {
			return nil, err
		}
		if err := json.Unmarshal([]byte(mapping), &data); err != nil {
			return nil, err
		}
	}
	for key, value := range data {
		data[key] = bytes.ReplaceAll(value, []byte("%{"), []byte("%{literal('%')}{"))
	}
	return data, nil
}

func jsonFile[T any](name string, value T) spec.File {
	content, err := json.Marshal(value)
	if err != nil {
		panic(err) // the values are strings, or JSON already
	}
	return spec.File{Path: config + name, Content: string(content) + "\n", Mode: 0o600}
}
