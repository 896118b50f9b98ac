// Package kubetest gives a test a real etcd and kube-apiserver on loopback, with
// certificates from kubeadm. No controller runs beside them.
package kubetest

import (
	_ "embed"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/testenv"
)

//go:embed kubeadm.yaml
var config string

// ControlPlane ends with its test.
type ControlPlane struct {
	// Dir has the certificates and keys.
	Dir       string
	Address   string
	EtcdURL   string
	AdminConf []byte
}

// Start does not wait for the API server to be ready.
func Start(t *testing.T, apiServerFlags ...string) ControlPlane {
	t.Helper()
	addresses := testenv.FreeAddresses(t, 3)
	p := ControlPlane{Dir: t.TempDir(), Address: addresses[0], EtcdURL: "http://" + addresses[1]}
	p.AdminConf = Issue(t, p.Dir)

	peer := "http://" + addresses[2]
	p.Run(t, "etcd", "--listen-client-urls", p.EtcdURL, "--advertise-client-urls", p.EtcdURL,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer)
	_, port, _ := net.SplitHostPort(p.Address)
	p.Run(t, "kube-apiserver", append(apiServerFlags, "--etcd-servers", p.EtcdURL, "--bind-address=127.0.0.1", "--secure-port", port,
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/24",
		"--client-ca-file=ca.crt", "--tls-cert-file=apiserver.crt", "--tls-private-key-file=apiserver.key",
		"--service-account-issuer=test", "--service-account-key-file=sa.pub", "--service-account-signing-key-file=sa.key",
		"--enable-bootstrap-token-auth", "--disable-admission-plugins=ServiceAccount")...)
	return p
}

// StartWithRBAC is Start, for an API server that authorizes as kubeadm's does. Until
// a test has bound its group, admin.conf may do nothing; super-admin.conf in Dir may.
func StartWithRBAC(t *testing.T) ControlPlane {
	t.Helper()
	p := Start(t, "--authorization-mode=Node,RBAC")
	Kubeadm(t, p.Dir, "init phase kubeconfig super-admin --kubeconfig-dir . --config kubeadm.yaml")
	return p
}

// Issue has kubeadm write a cluster's certificates, and returns its admin.conf.
func Issue(t *testing.T, dir string) []byte {
	t.Helper()
	check(t, os.WriteFile(filepath.Join(dir, "kubeadm.yaml"), []byte(strings.ReplaceAll(config, "DIR", dir)), 0o600))
	for _, phase := range []string{"certs ca", "certs apiserver", "certs sa", "kubeconfig admin --kubeconfig-dir ."} {
		Kubeadm(t, dir, "init phase "+phase+" --config kubeadm.yaml")
	}
	conf, err := os.ReadFile(filepath.Join(dir, "admin.conf"))
	check(t, err)
	return conf
}

// Kubeadm runs it in a directory, and returns what it printed.
func Kubeadm(t *testing.T, dir, args string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Tool(t, "kubeadm"), strings.Fields(args)...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("kubeadm %s: %v\n%s", args, err, out)
	}
	return string(out)
}

// Run starts a program in Dir.
func (p ControlPlane) Run(t *testing.T, program string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Tool(t, program), args...)
	var log strings.Builder
	cmd.Dir, cmd.Stderr, cmd.Env = p.Dir, &log, []string{"ETCD_UNSUPPORTED_ARCH=" + runtime.GOARCH}
	check(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait()
		if text := log.String(); t.Failed() {
			t.Logf("the end of the log of %s:\n%s", program, text[max(0, len(text)-2000):])
		}
	})
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
