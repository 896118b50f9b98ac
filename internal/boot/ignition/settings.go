package ignition

import (
	_ "embed"
	"encoding/pem"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/coreos/ignition/v2/config/v3_4/types"

	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// This file renders the settings that boot data carries, and that also change on a running node.

var (
	//go:embed files/liveboot-ca.service
	caUnit string
	//go:embed files/timesyncd.conf.tmpl
	timesyncdText string
	//go:embed files/hosts.toml.tmpl
	hostsText string
	//go:embed files/proxy.env.tmpl
	proxyText string
	//go:embed files/containerd-proxy.conf
	proxyDropIn string

	timesyncdTemplate = template.Must(template.New("timesyncd.conf").Parse(timesyncdText))
	hostsTemplate     = template.Must(template.New("hosts.toml").Parse(hostsText))
	proxyTemplate     = template.Must(template.New("proxy.env").Funcs(template.FuncMap{"join": strings.Join}).Parse(proxyText))
)

// SettingFiles returns those of the node's mirrors, CAs, time servers and proxy, just as its boot data has them.
func SettingFiles(c spec.Cluster, n spec.Node) []spec.File {
	return slices.Concat(mirrorFiles(c), caFiles(c.CABundle), clockFiles(c.NTPServers), proxyFiles(c.ProxyOf(n)))
}

func rendered[T any](path string, t *template.Template, data T) spec.File {
	var content strings.Builder
	_ = t.Execute(&content, data) // these templates only insert strings
	return spec.File{Path: path, Mode: 0o644, Content: content.String()}
}

func (b *builder) files(files []spec.File) {
	for _, f := range files {
		b.file(f.Path, f.Mode, f.Content)
	}
}

type mirror struct {
	URL string
	// OverridePath keeps containerd from adding /v2 to a URL that has it in
	// the middle, as that of a Harbor project does.
	OverridePath bool
}

func mirrorFiles(c spec.Cluster) (files []spec.File) {
	for _, registry := range slices.Sorted(maps.Keys(c.Mirrors.Registries)) {
		url := c.Mirrors.Registries[registry]
		_, location, _ := strings.Cut(url, "://")
		files = append(files, rendered("/etc/containerd/certs.d/"+registry+"/hosts.toml", hostsTemplate, mirror{URL: url, OverridePath: strings.Contains(location, "/v2/")}))
	}
	return files
}

// caFiles has one for each certificate, as OpenSSL's index of the directory skips a file with several.
func caFiles(bundle string) (files []spec.File) {
	for block, rest := pem.Decode([]byte(bundle)); block != nil; block, rest = pem.Decode(rest) {
		path := strings.Replace(nodeapi.CAFiles, "*", strconv.Itoa(len(files)+1), 1)
		files = append(files, spec.File{Path: path, Mode: 0o644, Content: string(pem.EncodeToMemory(block))})
	}
	return files
}

// trust serves Ignition's own downloads, Go programs such as containerd,
// which read every file in /etc/ssl/certs, and those that read the bundle.
func (b *builder) trust(bundle string) {
	if bundle == "" {
		return
	}
	b.Ignition.Security.TLS.CertificateAuthorities = []types.Resource{inline(bundle)}
	b.files(caFiles(bundle))
	u := b.unit("liveboot-ca.service")
	u.Contents, u.Enabled = new(caUnit), new(true)
}

func clockFiles(servers []string) []spec.File {
	if len(servers) == 0 {
		return nil
	}
	return []spec.File{rendered("/etc/systemd/timesyncd.conf.d/10-liveboot.conf", timesyncdTemplate, servers)}
}

func (b *builder) clock(servers []string) { b.files(clockFiles(servers)) }

func proxyFiles(p spec.Proxy) []spec.File {
	if p.IsZero() {
		return nil
	}
	return []spec.File{
		rendered(nodeapi.ProxyVariables, proxyTemplate, p),
		{Path: "/etc/systemd/system/containerd.service.d/30-liveboot-proxy.conf", Mode: 0o644, Content: proxyDropIn},
	}
}

// proxy also serves the downloads that snippets ask for. Ignition has its own config by then.
func (b *builder) proxy(p spec.Proxy) {
	if p.IsZero() {
		return
	}
	b.files(proxyFiles(p))
	b.Ignition.Proxy = types.Proxy{HTTPProxy: &p.URL, HTTPSProxy: &p.URL}
	for _, entry := range p.NoProxy {
		b.Ignition.Proxy.NoProxy = append(b.Ignition.Proxy.NoProxy, types.NoProxyItem(entry))
	}
}
