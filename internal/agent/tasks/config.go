//go:build linux

package tasks

import (
	"cmp"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"
)

// config is what the tasks read of kubeadm's configuration, for init or for join.
type config struct {
	LocalAPIEndpoint endpoint `json:"localAPIEndpoint"`
	// ControlPlane is set only for a controller's join.
	ControlPlane *struct {
		LocalAPIEndpoint endpoint `json:"localAPIEndpoint"`
	} `json:"controlPlane"`
	NodeRegistration struct {
		IgnorePreflightErrors []string `json:"ignorePreflightErrors"`
	} `json:"nodeRegistration"`
	Patches struct {
		Directory string `json:"directory"`
	} `json:"patches"`
	Etcd struct {
		Local struct {
			ExtraArgs []argument `json:"extraArgs"`
		} `json:"local"`
	} `json:"etcd"`
}

type endpoint struct {
	AdvertiseAddress string `json:"advertiseAddress"`
	BindPort         int    `json:"bindPort"`
}

type argument struct {
	Name string `json:"name"`
}

var documentMark = regexp.MustCompile(`(?m)^---$`)

// parseConfig reads all documents into one value, as no two of them have one of its fields.
func parseConfig(text string) (c config, err error) {
	for _, document := range documentMark.Split(text, -1) {
		if err := yaml.Unmarshal([]byte(document), &c); err != nil {
			return c, fmt.Errorf("reading kubeadm's configuration: %w", err)
		}
	}
	if c.ControlPlane != nil {
		c.LocalAPIEndpoint = c.ControlPlane.LocalAPIEndpoint
	}
	return c, nil
}

// waiving returns the flag that has kubeadm pass over these checks, and those that
// the configuration names. It refuses "all" beside any other.
func (c config) waiving(checks ...string) string {
	list := strings.Join(slices.Concat(c.NodeRegistration.IgnorePreflightErrors, checks), ",")
	if slices.Contains(strings.Split(strings.ToLower(list), ","), "all") {
		list = "all"
	}
	return "--ignore-preflight-errors=" + list
}

func (c config) apiPort() string { return strconv.Itoa(cmp.Or(c.LocalAPIEndpoint.BindPort, 6443)) }

// url is where this controller listens on a port.
func (c config) url(port string) string {
	return "https://" + net.JoinHostPort(c.LocalAPIEndpoint.AdvertiseAddress, port)
}

func (c config) guardsEtcd() bool {
	return slices.Contains(c.Etcd.Local.ExtraArgs, argument{Name: "initial-cluster-state"})
}
