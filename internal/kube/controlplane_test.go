package kube

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/liveboot/terraform-provider-liveboot/internal/testenv"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Fatalf("got error %v, want one with %q", err, text)
		}
	}
}

// controlPlane is real etcd and kube-apiserver on loopback, with certificates
// from kubeadm.
type controlPlane struct {
	*Client
	dir, address, etcdURL string
	creds                 Credentials
}

// issue has kubeadm write a cluster's certificates, and returns its admin.conf.
func issue(t *testing.T, dir string) []byte {
	t.Helper()
	template, err := os.ReadFile("testdata/kubeadm.yaml")
	check(t, err)
	check(t, os.WriteFile(filepath.Join(dir, "kubeadm.yaml"), []byte(strings.ReplaceAll(string(template), "DIR", dir)), 0o600))
	for _, phase := range []string{"certs ca", "certs apiserver", "certs sa", "kubeconfig admin --kubeconfig-dir ."} {
		kubeadm(t, dir, "init phase "+phase+" --config kubeadm.yaml")
	}
	conf, err := os.ReadFile(filepath.Join(dir, "admin.conf"))
	check(t, err)
	return conf
}

func kubeadm(t *testing.T, dir, args string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Tool(t, "kubeadm"), strings.Fields(args)...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("kubeadm %s: %v\n%s", args, err, out)
	}
	return string(out)
}

func startControlPlane(t *testing.T) *controlPlane {
	t.Helper()
	addresses := freeAddresses(t, 3)
	p := &controlPlane{dir: t.TempDir(), address: addresses[0]}
	var err error
	p.creds, err = ParseCredentials(issue(t, p.dir), "lab")
	check(t, err)

	client, peer := "http://"+addresses[1], "http://"+addresses[2]
	p.etcdURL = client
	p.start(t, "etcd", "--listen-client-urls", client, "--advertise-client-urls", client,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer)
	_, port, _ := net.SplitHostPort(p.address)
	p.start(t, "kube-apiserver", "--etcd-servers", client, "--bind-address=127.0.0.1", "--secure-port", port,
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/24",
		"--client-ca-file=ca.crt", "--tls-cert-file=apiserver.crt", "--tls-private-key-file=apiserver.key",
		"--service-account-issuer=test", "--service-account-key-file=sa.pub", "--service-account-signing-key-file=sa.key",
		"--enable-bootstrap-token-auth", "--disable-admission-plugins=ServiceAccount")

	// Only the dial function can find this name, as with an SSH tunnel.
	p.Client, err = New(p.creds, "controller.invalid:6443", func(ctx context.Context, network, address string) (net.Conn, error) {
		if address != "controller.invalid:6443" {
			t.Errorf("dialled %s", address)
		}
		return new(net.Dialer).DialContext(ctx, network, p.address)
	}, nil)
	check(t, err)
	t.Cleanup(p.Close)
	eventually(t, func() error { return p.Ready(t.Context()) })

	local, err := clientcmd.Load([]byte(p.creds.Kubeconfig))
	check(t, err)
	local.Clusters["lab"].Server, local.Clusters["lab"].TLSServerName = "https://"+p.address, "kubernetes"
	check(t, clientcmd.WriteToFile(*local, filepath.Join(p.dir, "local.conf")))
	return p
}

func (p *controlPlane) start(t *testing.T, program string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Tool(t, program), args...)
	var log strings.Builder
	cmd.Dir, cmd.Stderr, cmd.Env = p.dir, &log, []string{"ETCD_UNSUPPORTED_ARCH=" + runtime.GOARCH}
	check(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait()
		if text := log.String(); t.Failed() {
			t.Logf("the end of the log of %s:\n%s", program, text[max(0, len(text)-2000):])
		}
	})
}

func freeAddresses(t *testing.T, n int) []string {
	t.Helper()
	var addresses []string
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		defer listener.Close()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses
}

func eventually(t *testing.T, try func() error) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		err := try()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

// The cases share one API server, which takes seconds to start.
func TestWithAPIServer(t *testing.T) {
	p := startControlPlane(t)
	run := func(name string, test func(*testing.T, *controlPlane)) {
		t.Run(name, func(t *testing.T) { test(t, p) })
	}
	run("another cluster's server is not trusted", testStranger)
	run("a Node is read, listed and deleted", testNodes)
	run("Declare prunes only what it set", testDeclare)
	run("a controller keeps its role label", testRoleLabel)
	run("an edit keeps a taint that is added meanwhile", testConcurrentEdit)
	run("a record that cannot be read is refused", testUnreadableRecord)
	run("only our own cordon is lifted", testCordon)
	run("a dead Node drains without its kubelet", testDrainDead)
	run("a drain waits for pods to end", testDrainWaits)
	run("a drain honours a disruption budget", testDrainBudget)
	run("a drain names both budgets of one pod", testDrainTwoBudgets)
	run("a Node is returning from its drain until it is told otherwise", testReturning)
	run("a daemon must be Ready in the present boot", testDaemonsAfterReboot)
	run("a daemon that is not wanted any more is not waited for", testDaemonsUnwanted)
	run("the Lease is written only over the version that was read", testLease)
	run("one of several writers gets the Lease", testLeaseRace)
	run("a health check reads built-in kinds", testCheckBuiltIn)
	run("a health check reads a kind that is installed later", testCheckCustom)
	run("a local PersistentVolume is placed by its affinity or its pods", testLocalVolumes)
	run("a token that nothing signs is taken back", testUnsignedToken)
	run("a token works from creation to revocation", testToken)
	// Nothing can be written after this.
	run("a full etcd is ready, refuses the Lease, and lets a Node go", testFull)
}
