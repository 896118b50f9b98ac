// Package kubelet gives each node's kubelet its defaults, and each controller the approver of the
// kubelets' serving certificates. None of it is in kubeadm's configuration, which the cluster hands
// on to every machine that joins, whatever it runs from and whether or not it was declared.
package kubelet

import (
	"embed"
	"encoding/json"
	"path"
	"slices"
	"strings"
	"text/template"

	"github.com/liveboot/terraform-provider-liveboot/internal/addon"
	"github.com/liveboot/terraform-provider-liveboot/internal/addon/kubelet/onnode"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

const (
	units    = "/etc/systemd/system/"
	dropIn   = "kubelet.service.d/11-liveboot-defaults.conf"
	approver = "liveboot-approver.service"
	expiry   = "liveboot-kubelet-expiry"
)

var (
	//go:embed units
	sources   embed.FS
	templates = template.Must(template.New("").Funcs(template.FuncMap{"join": strings.Join}).ParseFS(sources, "units/*"))
)

// Addon is for every node.
type Addon struct{}

// Files implements addon.Addon.
func (Addon) Files(n addon.Node) (files []spec.File, err error) {
	var kubelet struct {
		Defaults []spec.KubeletDefault
		Wants    []string
	}
	if kubelet.Defaults = n.Cluster.KubeletDefaults(n.Member); len(kubelet.Defaults) == 0 {
		return nil, nil
	}
	names := []string{dropIn}
	certified := slices.Contains(kubelet.Defaults, spec.VerifiedCertificate)
	if certified {
		names = append(names, expiry+".service", expiry+".timer")
		kubelet.Wants = append(kubelet.Wants, expiry+".timer")
	}
	if certified && n.IsController() {
		c := n.Cluster
		settings, err := json.Marshal(onnode.Settings{
			APIServers: append([]string{c.Endpoint.Host}, c.ControllerAddresses...), VirtualIP: c.VirtualIP, Services: c.ServiceCIDR,
		})
		if err != nil {
			return nil, err
		}
		files = append(files, spec.File{Path: onnode.SettingsPath, Content: string(settings), Mode: 0o644})
		names = append(names, approver)
		kubelet.Wants = append(kubelet.Wants, approver)
	}
	for _, name := range names {
		var content strings.Builder
		if err := templates.ExecuteTemplate(&content, path.Base(name), kubelet); err != nil {
			return nil, err
		}
		files = append(files, spec.File{Path: units + name, Content: content.String(), Mode: 0o644})
	}
	return files, nil
}

// Hooks implements addon.Addon. There are none: the defaults are among the inputs of kubeadm.Digest,
// so kubeadm reloads systemd and restarts the kubelet in the node's turn, and that starts the rest.
func (Addon) Hooks(addon.Node, addon.Stage) []addon.Hook { return nil }
