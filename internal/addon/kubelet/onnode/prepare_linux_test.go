package onnode

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/util/cert"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
	"github.com/liveboot/terraform-provider-liveboot/internal/testenv"
)

var allDefaults = []string{"certificate", "memory", "shutdown"}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// liveKubelet is that of a live node that has just booted.
func liveKubelet(t *testing.T, settings string) kubelet {
	t.Helper()
	k := kubelet{dir: t.TempDir(), dropIn: t.TempDir() + "/defaults.conf", live: true, runsPods: func() bool { return false }}
	check(t, sys.WriteFile(k.dir+"/config.yaml", "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n"+settings, 0o644))
	return k
}

// inForce prepares a start, and names the defaults that were written.
func inForce(t *testing.T, k kubelet, wanted ...string) string {
	t.Helper()
	_, err := k.prepare(wanted)
	check(t, err)
	c, err := readConfiguration(k.dropIn)
	check(t, err)
	var names []string
	for i, on := range []bool{c.ServerTLSBootstrap, c.SystemReserved.Memory != "", c.ShutdownGracePeriod != ""} {
		if on {
			names = append(names, allDefaults[i])
		}
	}
	return strings.Join(names, " ")
}

var usersSettings = []struct{ settings, flags, want string }{
	{"shutdownGracePeriod: 0s\nsystemReserved: {cpu: 100m}", "--node-ip=192.0.2.1 --kube-reserved=cpu=1", "certificate memory shutdown"},
	{"systemReserved: {memory: 2Gi}", "", "certificate shutdown"},
	{"kubeReserved: {memory: 2Gi}", "", "certificate shutdown"},
	{"memoryManagerPolicy: Static", "", "certificate shutdown"},
	{"", "--kube-reserved cpu=1,memory=1Gi", "certificate shutdown"},
	{"enforceNodeAllocatable: [pods, system-reserved]\nsystemReservedCgroup: /system.slice", "", "certificate shutdown"},
	{"", "--config=/own", ""},
	{"shutdownGracePeriod: 5s", "", "certificate memory"},
	{"shutdownGracePeriodByPodPriority: [{priority: 0, shutdownGracePeriodSeconds: 9}]", "", "certificate memory"},
	{"featureGates: {GracefulNodeShutdown: false}", "", "certificate memory"},
	{"featureGates: {GracefulNodeShutdown: false}", "--feature-gates=GracefulNodeShutdown=true", "certificate memory shutdown"},
	{"", `--feature-gates="GracefulNodeShutdown=true,RotateKubeletServerCertificate=false"`, "memory shutdown"},
	{"featureGates: {AllBeta: false}", "", "memory"},
	{"serverTLSBootstrap: true", "", "memory shutdown"},
	{"tlsCertFile: /a\ntlsPrivateKeyFile: /b", "", "memory shutdown"},
	{"", "--rotate-server-certificates", "memory shutdown"},
	{"", "--cert_dir=/a", "memory shutdown"},
}

func TestTheUsersSettingsWin(t *testing.T) {
	for _, tc := range usersSettings {
		k := liveKubelet(t, tc.settings)
		k.flags = strings.Fields(tc.flags)
		if got := inForce(t, k, allDefaults...); got != tc.want {
			t.Errorf("with %q and %q: got %q, want %q", tc.settings, tc.flags, got, tc.want)
		}
	}
	k := liveKubelet(t, "")
	if got := inForce(t, k, "shutdown"); got != "shutdown" {
		t.Errorf("with one wanted: %q", got)
	}
	own, _, err := cert.GenerateSelfSignedCertKey("w1", nil, nil)
	check(t, err)
	check(t, sys.WriteFile(k.dir+defaultCertificate, string(own), 0o644))
	if got := inForce(t, k, "certificate"); got != "certificate" {
		t.Error("the kubelet's own certificate was taken for the user's")
	}
	check(t, sys.CopyFile(k.dir+standInCertificate, k.dir+defaultCertificate, 0o644))
	if got := inForce(t, k, "certificate"); got != "" {
		t.Error("the user's certificate was replaced")
	}
}

// Given a bad flag, the kubelet lists all that is wrong with its merged settings, and ends before it touches the machine.
func TestTheKubeletTakesTheDefaultsAndWouldRefuseThemBesideOthers(t *testing.T) {
	program := testenv.Tool(t, "kubelet")
	faults := func(k kubelet) int {
		out, _ := exec.CommandContext(t.Context(), program, "--config", k.dir+"/config.yaml", "--config-dir", filepath.Dir(k.dropIn), "--max-pods=-1").CombinedOutput()
		t.Logf("%s", out)
		return strings.Count(string(out), "invalid configuration") - 1
	}
	plain := liveKubelet(t, "shutdownGracePeriod: 0s")
	if inForce(t, plain, allDefaults...); faults(plain) != 0 {
		t.Error("the defaults are refused")
	}
	other := liveKubelet(t, "featureGates: {RotateKubeletServerCertificate: false}\nshutdownGracePeriodByPodPriority: [{priority: 0, shutdownGracePeriodSeconds: 9}]")
	if other.dropIn = plain.dropIn; faults(other) != 2 {
		t.Error("the defaults are not read")
	}
	if inForce(t, other, allDefaults...); faults(other) != 0 {
		t.Error("the defaults do not give way")
	}
}

func TestMemoryIsReservedOnlyWhereThatEvictsNothing(t *testing.T) {
	k := liveKubelet(t, "")
	busy, installed := k, k
	busy.runsPods, installed.live = func() bool { return true }, false
	for i, step := range []struct {
		kubelet
		want string
	}{{busy, ""}, {busy, ""}, {k, "memory"}, {busy, "memory"}, {installed, ""}} {
		if got := inForce(t, step.kubelet, "memory"); got != step.want {
			t.Errorf("start %d: got %q, want %q", i, got, step.want)
		}
	}
}

func TestAStandInThatWasCutShortIsMadeAgain(t *testing.T) {
	k := liveKubelet(t, "")
	inForce(t, k, "certificate")
	first, _ := sys.Digest(k.dir + standInCertificate)
	inForce(t, k, "certificate")
	if again, _ := sys.Digest(k.dir + standInCertificate); again != first {
		t.Error("a sound one was replaced")
	}
	check(t, os.Truncate(k.dir+standInKey, 10))
	inForce(t, k, "certificate")
	if again, _ := sys.Digest(k.dir + standInCertificate); again == first {
		t.Error("one with no key was kept")
	}
}

func TestACertificateThatNothingRenewsIsDroppedBeforeItExpires(t *testing.T) {
	k := liveKubelet(t, "")
	issued, key, err := cert.GenerateSelfSignedCertKey("w1", nil, nil) // for a year
	check(t, err)
	check(t, sys.WriteFile(k.dir+issuedCertificate, string(key)+string(issued), 0o600))
	for _, step := range []struct {
		wanted  string
		days    int
		dropped bool
	}{{"memory", 364, false}, {"certificate", 360, false}, {"certificate", 364, true}, {"certificate", 364, false}} {
		inForce(t, k, step.wanted)
		if dropped, err := k.dropExpiring(time.Now().AddDate(0, 0, step.days)); err != nil || dropped != step.dropped {
			t.Errorf("%+v: got %t, %v", step, dropped, err)
		}
	}
}
