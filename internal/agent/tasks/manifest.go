//go:build linux

package tasks

import (
	"cmp"
	"net"
	"os"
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

// readContainer returns a static pod's own container, beside which a patch may have put others.
func readContainer(pod string) (container, error) {
	text, err := os.ReadFile(manifestOf(pod))
	if err != nil {
		return container{}, err
	}
	var manifest struct {
		Spec struct {
			Containers []container `json:"containers"`
		} `json:"spec"`
	}
	if err := yaml.Unmarshal(text, &manifest); err != nil {
		return container{}, named(manifestOf(pod), err)
	}
	for _, c := range manifest.Spec.Containers {
		if c.Name == pod {
			return c, nil
		}
	}
	return container{}, nil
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
func (c container) healthURL(defaultPort string) string {
	host := cmp.Or(c.StartupProbe.HTTPGet.Host, c.ReadinessProbe.HTTPGet.Host, c.LivenessProbe.HTTPGet.Host, "127.0.0.1")
	return "https://" + net.JoinHostPort(host, cmp.Or(c.flag("secure-port"), defaultPort)) + "/healthz"
}
