package onnode

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net"
	"net/netip"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	certificates "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/certificate"

	"github.com/liveboot/terraform-provider-liveboot/internal/kube/kubetest"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// cluster is a real API server. Its certificate has 192.0.2.1, 10.96.0.1, k8s.invalid and kubernetes.
type cluster struct {
	*testing.T
	kubetest.ControlPlane
	config *rest.Config
	admin  kubernetes.Interface
}

func eventually(t *testing.T, try func() error) {
	t.Helper()
	err := try()
	for deadline := time.Now().Add(3 * time.Minute); err != nil && time.Now().Before(deadline); err = try() {
		time.Sleep(100 * time.Millisecond)
	}
	check(t, err)
}

func startCluster(t *testing.T) *cluster {
	c := &cluster{T: t, ControlPlane: kubetest.Start(t)}
	local, err := clientcmd.Load(c.AdminConf)
	check(t, err)
	for _, server := range local.Clusters {
		server.Server, server.TLSServerName = "https://"+c.Address, "kubernetes"
	}
	check(t, clientcmd.WriteToFile(*local, c.Dir+"/local.conf"))
	c.config, err = clientcmd.BuildConfigFromFlags("", c.Dir+"/local.conf")
	check(t, err)
	c.config.QPS = -1
	c.admin = kubernetes.NewForConfigOrDie(c.config)
	settings, err := json.Marshal(Settings{
		APIServers: []string{"api.example.com", "192.0.2.2"}, VirtualIP: netip.MustParseAddr("192.0.2.100"), Services: netip.MustParsePrefix("10.96.0.0/12"),
	})
	check(t, err)
	check(t, os.WriteFile(c.Dir+"/approver.json", settings, 0o600))
	return c
}

func (c *cluster) awaitReady() {
	eventually(c.T, func() error { return c.admin.Discovery().RESTClient().Get().AbsPath("/readyz").Do(c.Context()).Error() })
}

// startApprover returns what reads its log.
func (c *cluster) startApprover() (logged func() string) {
	file, err := os.CreateTemp(c.Dir, "log")
	check(c.T, err)
	var running sync.WaitGroup
	a := approver{kubeconfig: c.Dir + "/local.conf", settings: c.Dir + "/approver.json", serverCertificate: c.Dir + "/apiserver.crt", log: log.New(file, "", 0)}
	running.Go(func() { a.run(c.Context()) })
	logged = func() string {
		text, _ := os.ReadFile(file.Name())
		return string(text)
	}
	c.Cleanup(func() {
		if running.Wait(); c.Failed() {
			c.Log(logged())
		}
		_ = file.Close()
	})
	return logged
}

func (c *cluster) as(user, group string) kubernetes.Interface {
	config := rest.CopyConfig(c.config)
	config.Impersonate = rest.ImpersonationConfig{UserName: user, Groups: []string{group}}
	return kubernetes.NewForConfigOrDie(config)
}

func (c *cluster) declare(name, ip string, more ...string) {
	labels := map[string]string{spec.AddressLabel: spec.AddressLabelValue(netip.MustParseAddr(ip))}
	for _, label := range more {
		labels[label] = ""
	}
	_, err := c.admin.CoreV1().Nodes().Create(c.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}}, metav1.CreateOptions{})
	check(c.T, err)
}

// application is what a kubelet would send, until a test edits it.
type application struct {
	x509.CertificateRequest
	user, group, signer string
	usages              []certificates.KeyUsage
}

func from(node string, hosts ...string) application {
	a := application{user: "system:node:" + node, group: "system:nodes", signer: servingSigner, usages: []certificates.KeyUsage{"digital signature", "server auth"}}
	a.Subject = pkix.Name{CommonName: a.user, Organization: []string{a.group}}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			a.IPAddresses = append(a.IPAddresses, ip)
		} else {
			a.DNSNames = append(a.DNSNames, host)
		}
	}
	return a
}

func (c *cluster) submit(name string, a application) *certificates.CertificateSigningRequest {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(c.T, err)
	text, err := cert.MakeCSRFromTemplate(key, &a.CertificateRequest)
	check(c.T, err)
	made, err := c.as(a.user, a.group).CertificatesV1().CertificateSigningRequests().Create(c.Context(), &certificates.CertificateSigningRequest{
		ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: certificates.CertificateSigningRequestSpec{Request: text, SignerName: a.signer, Usages: a.usages},
	}, metav1.CreateOptions{})
	check(c.T, err)
	return made
}

func (c *cluster) hasVerdict(name, want string) error {
	r, err := c.admin.CertificatesV1().CertificateSigningRequests().Get(c.Context(), name, metav1.GetOptions{})
	check(c.T, err)
	var got string
	for _, condition := range r.Status.Conditions {
		got += string(condition.Type)
	}
	if got != want {
		return fmt.Errorf("%s is %q, want %q", name, got, want)
	}
	return nil
}

func TestOnlyANodesOwnNameAndDeclaredAddressAreApproved(t *testing.T) {
	c := startCluster(t)
	// Two controllers, which start before their API server.
	logged := c.startApprover()
	c.startApprover()
	c.awaitReady()
	for name, ip := range map[string]string{
		"w1": "192.0.2.21", "w2": "192.0.2.22", "six": "2001:db8::", "twin-a": "192.0.2.23", "twin-b": "192.0.2.23",
		"virtual": "192.0.2.100", "service": "10.96.0.10", "local": "127.0.0.1", "usurper": "192.0.2.2",
		"kubernetes": "192.0.2.24", "api.example.com": "192.0.2.25", "k8s.invalid": "192.0.2.26", "web.shop.svc": "192.0.2.27",
	} {
		c.declare(name, ip)
	}
	c.declare("controller", "192.0.2.1", controllerLabel)
	// All of this Node is what a kubelet may write.
	_, err := c.admin.CoreV1().Nodes().Create(t.Context(), &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "self-made", Annotations: map[string]string{spec.AddressLabel: "192.0.2.30"}},
		Status:     corev1.NodeStatus{Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "192.0.2.30"}}},
	}, metav1.CreateOptions{})
	check(t, err)
	edited := func(edit func(*application)) application {
		a := from("w1", "w1", "192.0.2.21")
		edit(&a)
		return a
	}

	refused := []struct {
		application
		why string
	}{
		{from("w1", "w1", "192.0.2.21", "192.0.2.22"), "not the node's declared address"},
		{from("w1", "192.0.2.1"), "not the node's declared address"},
		{from("w1", "w1", "w2", "192.0.2.21"), "not the node's name"},
		{from("w1", "*.example.com"), "not the node's name"},
		{from("w1"), "must have host names"},
		{from("self-made", "self-made", "192.0.2.30"), "no such Node"},
		{from("absent", "absent"), "no such Node"},
		{from("twin-a", "192.0.2.23"), "another node too"},
		{from("virtual", "192.0.2.100"), "the virtual IP"},
		{from("service", "10.96.0.10"), "a Service's"},
		{from("local", "127.0.0.1"), "a local address"},
		{from("usurper", "192.0.2.2"), "leads to the API server"},
		{from("kubernetes", "kubernetes"), "leads to the API server"},
		{from("api.example.com", "api.example.com"), "leads to the API server"},
		{from("k8s.invalid", "k8s.invalid"), "leads to the API server"},
		{from("web.shop.svc", "web.shop.svc"), "a Service's name"},
		{edited(func(a *application) { a.user, a.group = "system:bootstrap:abcdef", "system:bootstrappers" }), "not from a node"},
		{edited(func(a *application) { a.group = "people" }), "not from a node"},
		{edited(func(a *application) { a.user = "system:node:w2" }), "its subject"},
		{edited(func(a *application) { a.Subject.Organization = []string{"system:nodes", "system:masters"} }), "its subject"},
		{edited(func(a *application) { a.usages = append(a.usages, "client auth") }), "server alone"},
		{edited(func(a *application) { a.EmailAddresses = []string{"w1@example.com"} }), "no other names"},
	}
	c.submit("client", edited(func(a *application) { a.signer = certificates.KubeAPIServerClientSignerName }))
	for i, tc := range refused {
		c.submit(fmt.Sprint("bad-", i), tc.application)
	}
	for i, a := range []application{
		from("w1", "w1", "192.0.2.21"), from("six", "six", "2001:db8::"), from("controller", "controller", "192.0.2.1"),
		edited(func(a *application) { a.usages = append(a.usages, "key encipherment") }),
	} {
		name := c.submit(fmt.Sprint("good-", i), a).Name
		eventually(t, func() error { return c.hasVerdict(name, "Approved") })
	}
	for i, tc := range refused {
		name := fmt.Sprint("bad-", i)
		eventually(t, func() error {
			_, rest, _ := strings.Cut(logged(), fmt.Sprintf("%q", name))
			if line, _, _ := strings.Cut(rest, "\n"); !strings.Contains(line, tc.why) {
				return fmt.Errorf("%s: the log has %q, without %q", name, line, tc.why)
			}
			return nil
		})
		check(t, c.hasVerdict(name, ""))
	}
	check(t, c.hasVerdict("client", ""))

	// Another approver denies a request after this one has read it.
	denied := c.submit("denied", from("absent", "absent"))
	read := request{Metadata: metadata{Name: denied.Name, ResourceVersion: denied.ResourceVersion}}
	denied.Status.Conditions = []certificates.CertificateSigningRequestCondition{{Type: certificates.CertificateDenied, Status: corev1.ConditionTrue}}
	_, err = c.admin.CertificatesV1().CertificateSigningRequests().UpdateApproval(t.Context(), denied.Name, denied, metav1.UpdateOptions{})
	check(t, err)
	server, err := connect(c.Dir + "/local.conf")
	check(t, err)
	if err := server.approve(t.Context(), read); !errors.Is(err, errOutdated) {
		t.Errorf("approving what was denied meanwhile: %v", err)
	}
	check(t, c.hasVerdict("denied", "Denied"))
}

// This runs the kubelet's own manager of certificates, as the kubelet sets it up, and the real signer.
func TestAKubeletServesAllAlongAndIsVerifiedOnceDeclared(t *testing.T) {
	c := startCluster(t)
	c.awaitReady()
	c.ControlPlane.Run(t, "kube-controller-manager", "--kubeconfig=local.conf", "--controllers=csrsigning", "--leader-elect=false", "--secure-port=0",
		"--cluster-signing-cert-file=ca.crt", "--cluster-signing-key-file=ca.key")
	k := liveKubelet(t, "")
	inForce(t, k, "certificate")
	store, err := certificate.NewFileStore("kubelet-server", k.dir+"/pki", k.dir+"/pki", "", "")
	check(t, err)
	asks := from("w1", "w1", "192.0.2.21")
	manager, err := certificate.NewManager(&certificate.Config{
		ClientsetFn: func(*tls.Certificate) (kubernetes.Interface, error) { return c.as(asks.user, asks.group), nil },
		GetTemplate: func() *x509.CertificateRequest { return &asks.CertificateRequest },
		SignerName:  servingSigner, GetUsages: certificate.DefaultKubeletServingGetUsages, CertificateStore: store,
	})
	check(t, err)
	manager.Start()
	defer manager.Stop()

	logged := c.startApprover()
	eventually(t, func() error {
		if !strings.Contains(logged(), "no such Node") {
			return errors.New("the kubelet has not asked")
		}
		return nil
	})
	if manager.Current() == nil {
		t.Fatal("it has nothing to serve while it waits")
	}
	c.declare("w1", "192.0.2.21")
	roots, err := cert.NewPool(c.Dir + "/ca.crt")
	check(t, err)
	eventually(t, func() error {
		_, err := manager.Current().Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: "192.0.2.21"})
		return err
	})
	inForce(t, k, "certificate")
	if issued, err := readCertificate(k.dir + issuedCertificate); err != nil || issued.Subject.CommonName != asks.user {
		t.Errorf("the next start did not keep the certificate: %v", err)
	}
}
