package kubeadm

import (
	"crypto/x509"
	"encoding/pem"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/liveboot/terraform-provider-liveboot/internal/testenv"
)

// run keeps what a dry run of kubeadm writes in dir.
func run(t *testing.T, dir string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Tool(t, "kubeadm"), args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "KUBEADM_INIT_DRYRUN_DIR="+dir)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("kubeadm %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return string(out)
}

func installedVersion(t *testing.T) string {
	t.Helper()
	return strings.TrimPrefix(strings.TrimSpace(run(t, t.TempDir(), "version", "--output=short")), "v")
}

func directoryWith(t *testing.T, config string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "kubeadm.yaml"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestKubeadmAcceptsEachConfiguration(t *testing.T) {
	for name, config := range configurations(t, installedVersion(t)) {
		// kubeadm only warns of an unknown field in a component's document.
		if out := run(t, directoryWith(t, config), "config", "validate", "--config=kubeadm.yaml"); strings.Contains(out, "unknown field") {
			t.Errorf("%s: %s", name, out)
		}
	}
}

func TestKubeadmWritesWhatWasDeclared(t *testing.T) {
	n := with(t, customised(t, controller()), "kind: ClusterConfiguration\nencryptionAlgorithm: ECDSA-P256")
	n.Cluster.KubernetesVersion = installedVersion(t)
	config, err := InitConfig(n)
	if err != nil {
		t.Fatal(err)
	}
	dir := directoryWith(t, string(config))
	for _, phase := range [][2]string{{"certs", "all"}, {"control-plane", "all"}, {"etcd", "local"}} {
		run(t, dir, "init", "phase", phase[0], phase[1], "--dry-run", "--config=kubeadm.yaml")
	}

	for file, flags := range map[string][]string{
		"kube-apiserver.yaml":          {"--advertise-address=192.0.2.11", "--secure-port=8443", "--service-cluster-ip-range=10.96.0.0/12", "--audit-log-maxage=30"},
		"kube-controller-manager.yaml": {"--cluster-cidr=10.244.0.0/16", "--cluster-name=lab"},
		"etcd.yaml":                    {"--initial-cluster=c1=https://192.0.2.11:2380", "--data-dir=/var/lib/etcd", "--quota-backend-bytes=8589934592"},
	} {
		manifest := read(t, filepath.Join(dir, file))
		for _, flag := range flags {
			if !strings.Contains(manifest, flag+"\n") {
				t.Errorf("%s lacks %s", file, flag)
			}
		}
	}

	block, _ := pem.Decode([]byte(read(t, filepath.Join(dir, "apiserver.crt"))))
	certificate, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		t.Fatal(err)
	}
	for _, host := range []string{"k8s.example.com", "c1.example.com", "192.0.2.11", "api.example.com"} {
		if err := certificate.VerifyHostname(host); err != nil {
			t.Error(err)
		}
	}
}

func TestKubeletKubeconfigUsesTheRenewedCertificate(t *testing.T) {
	ca := read(t, "testdata/ca.crt")
	data, err := KubeletKubeconfig("[2001:db8::1]:6443", []byte(ca))
	if err != nil {
		t.Fatal(err)
	}
	config, err := clientcmd.Load(data)
	if err != nil {
		t.Fatal(err)
	}
	context := config.Contexts[config.CurrentContext]
	cluster, user := config.Clusters[context.Cluster], config.AuthInfos[context.AuthInfo]
	const current = "/var/lib/kubelet/pki/kubelet-client-current.pem"
	if cluster.Server != "https://[2001:db8::1]:6443" || string(cluster.CertificateAuthorityData) != ca ||
		user.ClientCertificate != current || user.ClientKey != current {
		t.Errorf("got:\n%s", data)
	}
	if _, err := KubeletKubeconfig("k8s:6443", nil); err == nil {
		t.Error("an empty CA passed")
	}
	if _, err := KubeletKubeconfig("k8s", []byte(ca)); err == nil {
		t.Error("a server with no port passed")
	}
}
