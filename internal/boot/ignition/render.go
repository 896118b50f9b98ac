// Package ignition renders a node's boot data: its Ignition config and its
// kernel arguments. Anyone on the network can read them, and every live boot
// replays them, so they hold no secret and no consent, and touch no disk.
package ignition

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/coreos/ignition/v2/config/v3_4"
	"github.com/coreos/ignition/v2/config/v3_4/types"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// fetchSeconds bounds each download that a snippet asks for. Ignition's
// default is to try for ever, so that a dead server would hang the boot.
const fetchSeconds = 600

// newBuilder starts a config in spec 3.4.0: the highest that every Flatcar channel reads.
func newBuilder() *builder {
	var b builder
	b.Ignition.Version = types.MaxVersion.String()
	b.Ignition.Timeouts.HTTPTotal = new(fetchSeconds)
	return &b
}

// Render returns the node's Ignition config. The same input gives the same bytes.
func Render(c spec.Cluster, n spec.Node) ([]byte, error) {
	b := newBuilder()
	b.system(c, n)
	b.persistence(c, n)
	if b.err != nil {
		return nil, b.err
	}

	config := b.Config
	for i, text := range n.IgnitionSnippets {
		snippet, err := spec.DecodeIgnitionSnippet(text)
		if err != nil {
			return nil, fmt.Errorf("ignition_snippets[%d]: %w", i, err)
		}
		config = v3_4.Merge(config, snippet)
	}
	return encode(config)
}

// system sets up the OS as the node and its cluster declare.
func (b *builder) system(c spec.Cluster, n spec.Node) {
	b.identity(c, n)
	b.network()
	b.ports(n.Machine)
	b.noUpdates()
	b.forwarding(c, n)
	b.containerd(c, n.ContainerdConfig)
	b.trust(c.CABundle)
	b.clock(c.NTPServers)
	b.proxy(c.ProxyOf(n))
}

func encode(config types.Config) ([]byte, error) {
	overwrite(&config.Storage)
	data, err := json.Marshal(config)
	if err != nil {
		return nil, fmt.Errorf("encoding the Ignition config: %w", err)
	}
	if _, report, err := v3_4.Parse(data); err != nil {
		return nil, fmt.Errorf("the Ignition config, with ignition_snippets merged in, cannot be used: %w: %s", err, strings.TrimSpace(report.String()))
	}
	return data, nil
}

// overwrite keeps a path that the OS image happens to have from failing the
// boot. Ignition allows that only for a file with contents.
func overwrite(s *types.Storage) {
	for i, f := range s.Files {
		if f.Overwrite == nil && f.Contents.Source != nil {
			s.Files[i].Overwrite = new(true)
		}
	}
	for i, l := range s.Links {
		if l.Overwrite == nil {
			s.Links[i].Overwrite = new(true)
		}
	}
}

// Downloads reports whether the node's snippets may have the initramfs fetch something:
// a file, or the official extensions that enabled-sysext.conf names.
func Downloads(n spec.Node) bool {
	return slices.ContainsFunc(n.IgnitionSnippets, download.MatchString)
}

var download = regexp.MustCompile(`"source"\s*:\s*"(https?|tftp|s3|gs|arn):|enabled-sysext\.conf`)
