package agent_test

import (
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/persist"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
	"github.com/liveboot/terraform-provider-liveboot/internal/testenv"
)

func openMachine(t *testing.T) *machine {
	t.Helper()
	m := newMachine(t, 5*gib)
	m.powerOn()
	m.claim(noConsent)
	return m
}

func file(path, content string) spec.File {
	return spec.File{Path: path, Content: content, Mode: 0o640}
}

func TestDeclaredFilesAreInstalledKeptAndPruned(t *testing.T) {
	const (
		pod = "/etc/kubernetes/manifests/pod.yaml"
		odd = "/opt/a dir/-$(reboot) 'q\" *[x]\\é\n"
	)
	m := openMachine(t)
	files := []spec.File{file(pod, "one"), file(odd, "odd"), file("/etc/motd", "ours"), file("/top", "")}
	check(t, m.putFiles(files...))
	m.expect("oneoddours640", `cat "$@" /top; stat -c %a "$1"`, pod, odd, "/etc/motd")

	const identity = `stat -c '%i %z' "$1"`
	before := m.sh(identity, pod)
	files[1].Content = "odder"
	check(t, m.putFiles(files...))
	m.expect(before, identity, pod)

	m.sh(`echo tampered >"$1"; chmod 666 "$2"; rm /top`, pod, odd)
	if diff := cmp.Diff([]string{pod, odd, "/top"}, m.status().ChangedFiles); diff != "" {
		t.Error(diff)
	}
	if status := m.reboot(); len(status.ChangedFiles) != 0 {
		t.Errorf("a boot left %q changed", status.ChangedFiles)
	}
	m.expect("oneodderours", `cat "$@"`, pod, odd, "/etc/motd")

	// A file gives way to a directory, and a directory to a file.
	check(t, m.putFiles(file("/top/inner", "a"), file("/opt/a dir", "b")))
	m.expect("abstock", `ls -A /etc/kubernetes/manifests; cat /top/inner '/opt/a dir' /etc/motd`)
	check(t, m.putFiles())
	m.reboot()
	m.expect("stock", `ls -A /etc/kubernetes/manifests; test ! -e /top; cat /etc/motd`)
}

func TestAPathMovesBetweenFilesAndSecrets(t *testing.T) {
	m := openMachine(t)
	public, secret := []spec.File{file("/etc/motd", "public")}, []spec.File{file("/etc/motd", "secret")}
	check(t, m.putFiles(public...))
	check(t, m.putSecrets(secret...))
	m.expect("secret", `cat /etc/motd`)
	check(t, m.putFiles())
	m.expect("secret", `cat /etc/motd`)
	check(t, m.putFiles(public...))
	check(t, m.putSecrets())
	m.expect("public", `cat /etc/motd; grep -rl --exclude-dir=agent secret /persist /var/lib/liveboot || true`)
	check(t, m.putFiles())
	m.expect("stock", `cat /etc/motd`)
}

func TestABadSetLosesNothing(t *testing.T) {
	m := openMachine(t)
	good := file("/etc/good", "good")
	err := m.putFiles(good, file("/etc/ssh", "over a directory"))
	contains(t, fmt.Sprint(err), "could not install /etc/ssh")
	inState(t, m.reboot(), nodeapi.Open, "could not install /etc/ssh")
	m.expect("goodkey 1", `cat /etc/good /etc/ssh/ssh_host_ed25519_key`)
	check(t, m.putFiles(good))

	contains(t, fmt.Sprint(m.putFiles(file("/etc/../x", ""))), "not the plain, absolute path")
	m.reboot()
	m.expect("good", `cat /etc/good`)
}

func TestNothingIsStoredInRAMWhileThePartitionIsClosed(t *testing.T) {
	m := newMachine(t, 5*gib)
	m.powerOn()
	contains(t, fmt.Sprint(m.putFiles()), "not open")
	contains(t, fmt.Sprint(m.do(nodeapi.SaveRecord{Record: m.record()})), "not open")
	inState(t, m.status(), nodeapi.Unusable, "has not run")
	if record, err := m.Record(t.Context()); record != nil || err != nil {
		t.Errorf("the record is %v, with the error %v", record, err)
	}
}

func TestExtensionsAreVerifiedAndMergedAtEveryBoot(t *testing.T) {
	m := openMachine(t)
	// The machine has a network of its own, so curl is pointed at a socket.
	root, err := os.Open(fmt.Sprintf("/proc/%d/root/test", m.rootPID))
	check(t, err)
	listener, err := net.Listen("unix", fmt.Sprintf("/proc/self/fd/%d/mirror", root.Fd()))
	check(t, err)
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, filepath.Base(r.URL.Path))
	})}
	go func() { _ = server.Serve(listener) }()
	m.sh(`printf '#!/bin/sh\nexec /usr/bin/curl --unix-socket /test/mirror "$@"\n' >/stand-ins/curl; chmod +x /stand-ins/curl`)
	put := func(served, expected string) error {
		return m.do(nodeapi.PutExtension{Name: "kubernetes", URL: "http://localhost/" + served, SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(expected)))})
	}

	check(t, put("v1", "v1"))
	contains(t, fmt.Sprint(put("corrupt", "v2")), "SHA-256")
	m.expect("v1", `cat /run/extensions/kubernetes.raw`)
	m.sh(`printf '#!/bin/sh\necho "systemctl $*" >>/test/calls; [ "$1" != show ] || echo failed\n' >/stand-ins/systemctl`)
	check(t, put("v2", "v2"))
	contains(t, m.sh(`cat /test/calls`), "restart sshd.socket")
	check(t, server.Close())
	check(t, root.Close())
	check(t, put("v2", "v2"))

	want := map[string]string{"kubernetes": fmt.Sprintf("%x", sha256.Sum256([]byte("v2")))}
	if diff := cmp.Diff(want, m.reboot().Extensions); diff != "" {
		t.Error(diff)
	}
	m.expect("v2v2", `cat /run/extensions/kubernetes.raw /persist/extensions/kubernetes/*.raw`)
	contains(t, m.sh(`cat /test/calls`), "systemd-sysext refresh", "systemctl daemon-reload")

	check(t, m.do(nodeapi.DropExtension{Name: "kubernetes"}))
	m.expect("", `find /run/extensions -mindepth 1`)
	m.reboot()
	m.expect("", `find /persist/extensions -mindepth 1`)
}

func TestStatusReadsARecordOfFormat1(t *testing.T) {
	const kubeconfig = "/etc/kubernetes/kubelet.conf"
	record, err := os.ReadFile("testdata/record-format-1.json")
	check(t, err)
	m := openMachine(t)
	m.sh(`echo "$1" >/persist/record.json; printf a >"$2"`, string(record), kubeconfig)
	status := m.reboot()
	want := &nodeapi.Record{
		ClusterID: "c1", Generation: "g1", Name: "node1", Role: spec.Controller, MAC: mac, Joined: true,
		Declared: spec.Node{
			Member: spec.Member{
				Name: "node1", Role: spec.Controller, Address: "192.0.2.10",
				Files: []spec.File{{Path: "/etc/motd", Content: "hello\n", Mode: 0o644}},
			},
			Machine: spec.Machine{MAC: mac, Architecture: "amd64"},
		},
		KubeadmDigest: "k1", EtcdDigest: "e1",
		Generated: map[string]string{kubeconfig: fmt.Sprintf("%x", sha256.Sum256([]byte("a")))},
	}
	alone, err := m.Record(t.Context())
	if diff := cmp.Diff([]*nodeapi.Record{want, want}, []*nodeapi.Record{status.Record, alone}, cmpopts.EquateComparable(netip.Addr{}, netip.Prefix{})); diff != "" {
		t.Error(diff, err)
	}
	if status.BootID == "" || status.Uptime <= 0 || status.Config.BootDigest != "b1" || len(status.ChangedGenerated) != 0 ||
		!slices.Contains(status.MACs, mac) || !slices.Equal(status.Addresses, []netip.Addr{netip.MustParseAddr("192.0.2.10")}) {
		t.Errorf("status is %+v", status)
	}

	m.sh(`printf b >"$1"`, kubeconfig)
	if diff := cmp.Diff([]string{kubeconfig}, m.status().ChangedGenerated); diff != "" {
		t.Error(diff)
	}
	want.Name = "node2"
	contains(t, fmt.Sprint(m.do(nodeapi.SaveRecord{Record: *want})), "not that of node node1")
}

func TestStatusHasTheFirstCertificateToExpireAndNoKey(t *testing.T) {
	testenv.Tool(t, "openssl")
	m := openMachine(t)
	if expiry := m.status().Certificates.Expiry(); !expiry.IsZero() {
		t.Errorf("with no certificate, one expires at %s", expiry)
	}
	m.sh(`mkdir -p /etc/kubernetes/pki /var/lib/kubelet/pki; cd /etc/kubernetes
		issue() { openssl req -config /dev/null -x509 -newkey ed25519 -nodes -subj /CN=a -days "$1" -keyout "$2"; }
		issue 9 /dev/null >pki/apiserver.crt
		issue 1 /dev/null >pki/ca.crt
		echo "    client-certificate-data: $(issue 5 /dev/null | base64 -w0)" >scheduler.conf
		issue 7 - >/var/lib/kubelet/pki/kubelet-client-current.pem`)
	c := m.status().Certificates
	days := func(v nodeapi.Validity) float64 { return v.Until.Sub(v.From).Hours() / 24 }
	if days(c.ControlPlane) != 5 || days(c.Kubelet) != 7 || c.Expiry() != c.ControlPlane.Until {
		t.Errorf("got %+v", c)
	}
	m.expect("0", persist.ScriptPath+` status | grep -c PRIVATE || true`)
}

func TestAHostedNodeKeepsFilesAndTouchesNoDisk(t *testing.T) {
	m := newMachine(t, 8*gib)
	m.powerOn()
	before := m.fingerprint(m.disks...)
	check(t, m.do(nodeapi.PutPrograms{Host: &nodeapi.Config{ClusterID: m.cluster, Name: m.name, MAC: mac, Hosted: true}}))
	m.sh(`cp /stand-ins/ctr /stand-ins/kubeadm; echo theirs >/etc/shadowed`)
	inState(t, m.status(), nodeapi.Absent, "no record")

	if !m.claim(spec.Consent{AllowWipe: true}).Fresh || m.claim(spec.Consent{}).Fresh {
		t.Error("only the first claim is fresh")
	}
	check(t, m.putFiles(file("/etc/shadowed", "ours")))
	inState(t, m.status(), nodeapi.Open)
	m.expect("ours", `cat /etc/shadowed`)
	contains(t, fmt.Sprint(m.do(nodeapi.Install{Consent: allowWipe})), "an OS of its own")
	contains(t, fmt.Sprint(m.do(nodeapi.ClaimVolumes{Consent: allowWipe})), "an OS of its own")

	isRefusal(t, m.erase("another"), "not of cluster another")
	check(t, m.erase(m.cluster))
	m.expect("theirs", `cat /etc/shadowed; ls -A /etc/liveboot; [[ ! -e /var/lib/liveboot && ! -e /persist && ! -e /var/liveboot ]]`)
	contains(t, m.sh(`cat /test/calls`), "kubeadm reset")
	if m.fingerprint(m.disks...) != before {
		t.Error("a disk was written to")
	}
}

func TestADeclaredProgramRunsByItsLinkInEtc(t *testing.T) {
	m := newMachine(t, 8*gib)
	m.powerOn()
	m.claim(noConsent)
	const greeter = "#!/bin/sh\necho hello\n"
	// This is where the first release declared its programs.
	check(t, m.putFiles(spec.File{Path: "/etc/liveboot/greet", Content: greeter, Mode: 0o755}))
	m.expect("126", `/etc/liveboot/greet || echo $?`)

	check(t, m.putFiles(spec.File{Path: spec.ProgramDirectory + "/greet", Content: greeter, Mode: 0o755}))
	m.expect("hello", `/etc/liveboot/greet`)
	if status := m.reboot(); status.Revision != nodeapi.Revision || !slices.Contains(status.Programs, spec.ProgramDirectory+"/greet") || len(status.ChangedFiles) > 0 {
		t.Errorf("the script is of revision %d, and %v have changed", status.Revision, status.ChangedFiles)
	}
	m.expect("hello", `/etc/liveboot/greet`)

	check(t, m.putFiles())
	m.expect("node.json persist", `echo $(ls -A /etc/liveboot)`)
}
