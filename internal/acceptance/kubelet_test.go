//go:build linux

package acceptance

import (
	"fmt"
	"net"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// checkKubeletDefaults is for declared nodes of a running cluster, and restarts the last one's kubelet.
// A live node that ran pods before it was given the defaults must have booted since.
func checkKubeletDefaults(s *scenario, names ...string) {
	s.Helper()
	for _, name := range names {
		s.awaitVerifiedKubelet(name)
		s.eventually(name+"'s shutdown inhibitor", func() error {
			held, err := s.tryOn(name, "systemd-inhibit --list --no-legend")
			if err == nil && !strings.Contains(held, "kubelet") {
				err = fmt.Errorf("the inhibitors are %q", held)
			}
			return err
		})
		s.equal(name+"'s longest delay of a shutdown",
			s.on(name, "busctl get-property org.freedesktop.login1 /org/freedesktop/login1 org.freedesktop.login1.Manager InhibitDelayMaxUSec"), "t 30000000")

		// The threshold of eviction is withheld on every node.
		want := "100Mi"
		if s.on(name, "test ! -e /usr/.noupdate || echo live") == "live" {
			want = "1124Mi"
		}
		status := s.node(name).Status
		s.equal(name+"'s memory that is not for pods", fmt.Sprint((status.Capacity.Memory().Value()-status.Allocatable.Memory().Value())>>20, "Mi"), want)
	}

	last := names[len(names)-1]
	before := s.awaitVerifiedKubelet(last)
	s.on(last, "rm /var/lib/kubelet/pki/kubelet-server-*.pem; systemctl restart kubelet")
	if s.awaitVerifiedKubelet(last) == before {
		s.Errorf("%s still serves the certificate that was deleted", last)
	}
}

// awaitVerifiedKubelet connects as metrics-server does, by the Node's address and with the cluster's CA.
// It returns the serial number of the certificate.
func (s *scenario) awaitVerifiedKubelet(name string) (serial string) {
	s.Helper()
	var ip string
	for _, address := range s.node(name).Status.Addresses {
		if address.Type == corev1.NodeInternalIP {
			ip = address.Address
		}
	}
	s.eventually(name+"'s verified certificate", func() (err error) {
		serial, err = s.tryOn(name, fmt.Sprintf("shown=$(openssl s_client -connect %s -CAfile /etc/kubernetes/pki/ca.crt -verify_ip %s -verify_return_error </dev/null 2>&1)\n"+
			`openssl x509 -noout -serial <<<"$shown"`, net.JoinHostPort(ip, "10250"), ip))
		return err
	})
	return serial
}
