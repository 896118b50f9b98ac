package nodeapi

import (
	"path"
	"strings"
)

// ServiceOf names containerd or the kubelet, if an edit of this file restarts it.
func ServiceOf(file string) string {
	const units = "/etc/systemd/system/"
	switch dir := path.Dir(file); {
	case file == ContainerdConfig, file == ProxyVariables, dir == "/etc/ssl/certs", dir == "/etc/containerd/conf.d",
		dir == units+"containerd.service.d", file == units+"containerd.service":
		return "containerd.service"
	// An add-on's drop-in only has its timers start with the kubelet.
	case dir == units+"kubelet.service.d" && !strings.HasPrefix(path.Base(file), "30-liveboot-"), file == units+"kubelet.service":
		return "kubelet.service"
	}
	return ""
}
