//go:build linux

package tasks

import (
	"cmp"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// staticPods are those that kubeadm writes manifests for.
var staticPods = []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"}

func manifestOf(pod string) string { return manifests + "/" + pod + ".yaml" }

func allManifests() (paths []string) {
	for _, pod := range staticPods {
		paths = append(paths, manifestOf(pod))
	}
	return paths
}

type container struct {
	Name           string   `json:"name"`
	Image          string   `json:"image"`
	Command        []string `json:"command"`
	Args           []string `json:"args"`
	StartupProbe   probe    `json:"startupProbe"`
	ReadinessProbe probe    `json:"readinessProbe"`
	LivenessProbe  probe    `json:"livenessProbe"`
}

type probe struct {
	HTTPGet struct {
		Host string `json:"host"`
	} `json:"httpGet"`
}

type manifest struct {
	Spec struct {
		Containers []container `json:"containers"`
		Volumes    []struct {
			HostPath struct {
				Path string `json:"path"`
			} `json:"hostPath"`
		} `json:"volumes"`
	} `json:"spec"`
}

func readManifest(pod string) (text []byte, m manifest, err error) {
	if text, err = os.ReadFile(manifestOf(pod)); err == nil {
		err = named(manifestOf(pod), yaml.Unmarshal(text, &m))
	}
	return text, m, err
}

func (m manifest) hostPaths() (paths []string) {
	for _, v := range m.Spec.Volumes {
		if v.HostPath.Path != "" {
			paths = append(paths, filepath.Clean(v.HostPath.Path))
		}
	}
	return paths
}

// readContainer returns a static pod's own container, beside which a patch may have put others.
func readContainer(pod string) (container, error) {
	_, m, err := readManifest(pod)
	for _, c := range m.Spec.Containers {
		if c.Name == pod {
			return c, err
		}
	}
	return container{}, err
}

// flag returns the value that counts, which is the last.
func (c container) flag(name string) (value string) {
	for _, arg := range slices.Concat(c.Command, c.Args) {
		if rest, found := strings.CutPrefix(arg, "--"+name+"="); found {
			value = rest
		}
	}
	return value
}

// healthURL is where the kubelet's own probe asks.
func (c container) healthURL() string {
	if c.Name == "etcd" {
		first, _, _ := strings.Cut(c.flag("listen-metrics-urls"), ",")
		return first + "/health"
	}
	port, path := "10257", "/healthz"
	switch c.Name {
	case "kube-apiserver":
		port, path = "6443", "/readyz"
	case "kube-scheduler":
		port = "10259"
	}
	host := cmp.Or(c.StartupProbe.HTTPGet.Host, c.ReadinessProbe.HTTPGet.Host, c.LivenessProbe.HTTPGet.Host, "127.0.0.1")
	return "https://" + net.JoinHostPort(host, cmp.Or(c.flag("secure-port"), port)) + path
}
