package kubetest

import (
	"net"
	"testing"
)

// StartWithRBAC is Start, for an API server that authorizes as kubeadm's does. Until
// a test has bound its group, admin.conf may do nothing; super-admin.conf in Dir may.
func StartWithRBAC(t *testing.T) ControlPlane {
	t.Helper()
	addresses := freeAddresses(t, 3)
	p := ControlPlane{Dir: t.TempDir(), Address: addresses[0], EtcdURL: "http://" + addresses[1]}
	p.AdminConf = Issue(t, p.Dir)
	Kubeadm(t, p.Dir, "init phase kubeconfig super-admin --kubeconfig-dir . --config kubeadm.yaml")

	peer := "http://" + addresses[2]
	p.Run(t, "etcd", "--listen-client-urls", p.EtcdURL, "--advertise-client-urls", p.EtcdURL,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer)
	_, port, _ := net.SplitHostPort(p.Address)
	p.Run(t, "kube-apiserver", "--etcd-servers", p.EtcdURL, "--bind-address=127.0.0.1", "--secure-port", port,
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/24",
		"--client-ca-file=ca.crt", "--tls-cert-file=apiserver.crt", "--tls-private-key-file=apiserver.key",
		"--service-account-issuer=test", "--service-account-key-file=sa.pub", "--service-account-signing-key-file=sa.key",
		"--authorization-mode=Node,RBAC")
	return p
}
