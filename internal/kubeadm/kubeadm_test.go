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

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
	"github.com/liveboot/terraform-provider-liveboot/internal/testenv"
)

// run keeps what a dry run of kubeadm writes in dir.
func run(t *testing.T, kubeadm, dir string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), kubeadm, args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "KUBEADM_INIT_DRYRUN_DIR="+dir)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", kubeadm, strings.Join(args, " "), err, out)
	}
	return string(out)
}

// kubeadms returns the kubeadm on PATH and each kubeadm-1.NN beside it, by its
// version without "v".
func kubeadms(t *testing.T) map[string]string {
	t.Helper()
	first := testenv.Tool(t, "kubeadm")
	others, err := filepath.Glob(filepath.Join(filepath.Dir(first), "kubeadm-1.[0-9][0-9]"))
	if err != nil {
		t.Fatal(err)
	}
	byVersion := map[string]string{}
	for _, kubeadm := range append(others, first) {
		version := run(t, kubeadm, t.TempDir(), "version", "--output=short")
		byVersion[strings.TrimPrefix(strings.TrimSpace(version), "v")] = kubeadm
	}
	return byVersion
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
	for version, kubeadm := range kubeadms(t) {
		for name, config := range configurations(t, version) {
			t.Run(version+"/"+name, func(t *testing.T) {
				// kubeadm only warns of an unknown field in a component's document.
				if out := run(t, kubeadm, directoryWith(t, config), "config", "validate", "--config=kubeadm.yaml"); strings.Contains(out, "unknown field") {
					t.Error(out)
				}
			})
		}
	}
}

func TestThePlanRefusesTheFeatureGatesThatKubeadmDoes(t *testing.T) {
	// Each has the first minor version with it, of those that a cluster may have.
	gates := map[string]int{
		"ControlPlaneKubeletLocalMode": 31, "EtcdLearnerMode": 31, "NodeLocalCRISocket": 32,
		"PublicKeysECDSA": 31, "RootlessControlPlane": 31, "WaitForAllControlPlaneComponents": 31,
	}
	for version, kubeadm := range kubeadms(t) {
		// This lists even the gates that are deprecated or locked.
		help := run(t, kubeadm, t.TempDir(), "init", "--help")
		for gate, since := range gates {
			patches := with(t, controller(), "kind: ClusterConfiguration\nfeatureGates: {"+gate+": true}").Cluster.KubeadmPatches
			removed := spec.Minor(version) >= since && !strings.Contains(help, gate+"=")
			if problems := spec.CheckPatches(patches, version); removed != (len(problems) > 0) {
				t.Errorf("%s is removed from %s: %t, and the plan says %v", gate, version, removed, problems)
			}
		}
	}
}

func TestKubeadmWritesWhatWasDeclared(t *testing.T) {
	for version, kubeadm := range kubeadms(t) {
		// In 1.31 each phase of a dry run has a new directory, and so lacks the certificates.
		if spec.Minor(version) > 31 {
			t.Run(version, func(t *testing.T) { writesWhatWasDeclared(t, kubeadm, version) })
		}
	}
}

func writesWhatWasDeclared(t *testing.T, kubeadm, version string) {
	n := with(t, customised(t, controller()), "kind: ClusterConfiguration\nencryptionAlgorithm: ECDSA-P256")
	n.Cluster.KubernetesVersion = version
	config, err := InitConfig(n)
	if err != nil {
		t.Fatal(err)
	}
	dir := directoryWith(t, string(config))
	for _, phase := range [][2]string{{"certs", "all"}, {"control-plane", "all"}, {"etcd", "local"}} {
		run(t, kubeadm, dir, "init", "phase", phase[0], phase[1], "--dry-run", "--config=kubeadm.yaml")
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
