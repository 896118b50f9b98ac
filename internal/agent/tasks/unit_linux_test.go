package tasks_test

import (
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
)

const (
	runTask = nodeapi.AgentPath + " run "
	success = "{false } unready=false <nil>"
)

func TestRequestsTakeTurnsAndLeaveNoConfiguration(t *testing.T) {
	n := newTaskNode(t)
	n.stub("kubeadm", `sleep 0.1; echo "$(cat "$5") $(stat -c %a "$5" "${5%/*}" | xargs)" >>/test/seen`)
	n.want(runTask+"pull 'a: 1' pull 'a: 2' & "+runTask+"pull 'a: 3'; wait", strings.Join([]string{success, success, success}, "\n"))
	n.want("sort /test/seen; find /run -name config.yaml", "a: 1 600 700\na: 2 600 700\na: 3 600 700")

	n.stub("systemd-run", "echo no bus >&2; exit 1")
	if out := n.sh(runTask + "pull 'a: 4'"); !strings.Contains(out, "no bus") {
		t.Errorf("with no systemd: %s", out)
	}
	n.want("find /run -name config.yaml", "")
}

func TestAFailureQuotesTheEndOfTheLogWithoutItsTokens(t *testing.T) {
	n := newTaskNode(t)
	n.stub("kubeadm", `echo first; seq 20; echo 'abcdef.0123456789abcdef cannot get Node "w1"' >&2; exit 1`)
	for task, start := range map[string]string{"join": "unready=true kubeadm join: ", "pull": "unready=false kubeadm pull: "} {
		out := n.sh(runTask + task + " ''")
		if !strings.Contains(out, start) || strings.Contains(out, "first") || !strings.Contains(out, "20\nabcdef.REDACTED cannot") ||
			!strings.HasSuffix(out, "in /run/liveboot-kubeadm/log") {
			t.Errorf("%s: %s", task, out)
		}
	}
}

func TestWhatWasKilledHasNotSucceeded(t *testing.T) {
	n := newTaskNode(t)
	n.write("/etc/kubernetes/pki/ca.crt", "")
	for _, kill := range []string{"kill -TERM $$", "kill -KILL $$", "kill -TERM $PPID; sleep 60"} {
		n.stub("kubeadm", "")
		n.want(runTask+"pull ''", success)
		n.stub("kubeadm", kill)
		if out := n.sh(runTask + "join ''"); !strings.Contains(out, "kubeadm join: ") {
			t.Errorf("after %s: %s", kill, out)
		}
		n.want(runTask+"report ''", success)
	}
}

func TestReportWaitsForARunningTask(t *testing.T) {
	const bootstrapped = "{true } unready=false <nil>"
	n := newTaskNode(t)
	n.want(runTask+"report ''", success)

	// This task, which holds no lock yet, finishes once it has been seen to run.
	n.sh("mkdir -p /etc/kubernetes /test/liveboot-kubeadm.service")
	n.stub("systemctl", `if [[ -e /test/seen ]]; then touch `+nodeapi.DoneFlag+`; rmdir "/test/$5"; fi; touch /test/seen; exec /test/bin/systemctl "$@"`)
	n.want(runTask+"report ''", bootstrapped)

	n.remove(nodeapi.DoneFlag)
	n.stub("systemctl", "exit 1")
	n.want(`exec 9>/run/liveboot/kubeadm.lock; flock 9; rm /test/calls
		`+runTask+`report '' 9>&- &
		until [[ -e /test/calls ]] && readlink /proc/$!/fd/* | grep -q kubeadm.lock; do kill -0 $!; sleep 0.05; done
		touch `+nodeapi.DoneFlag+`; flock -u 9; wait`, bootstrapped)
}

func TestACertificateKeyIsKeptWhileTheClusterHoldsItsData(t *testing.T) {
	n := newTaskNode(t)
	n.stub("kubeadm", `if [[ $1 == init ]]; then cat "${@: -1}" >/test/uploaded; else exec /test/real/kubeadm "$@"; fi`)
	upload := func(age string) string {
		out := n.sh("touch -c -d '" + age + " ago' /run/liveboot/certificate-key; " + runTask + "upload-keys ''")
		key := strings.TrimSpace(n.read("/run/liveboot/certificate-key"))
		if len(key) != 64 || out != "{false "+key+"} unready=false <nil>" || !strings.Contains(n.read("/test/uploaded"), key) {
			t.Fatalf("the key is %q, and the answer %s", key, out)
		}
		n.want("find /run/liveboot/certificate-key -mmin -60 -printf %m", "600")
		return key
	}
	first := upload("0 minutes")
	n.sh("kubeadm config validate --config /test/uploaded")
	if upload("110 minutes") != first {
		t.Error("a key that was in use was replaced")
	}
	if upload("130 minutes") == first {
		t.Error("an expired key was used again")
	}
}

func TestAUnitThatDoesNotStayUpIsDescribed(t *testing.T) {
	n := newTaskNode(t)
	n.stub("journalctl", `echo "$3 failed"; printf '%0600d\n' 0`)
	report := func(state string) string {
		return "kubelet.service does not stay up. It is loaded and " + state + ", and its log ends:\nkubelet.service failed\n" + strings.Repeat("0", 500)
	}
	const steady = "LoadState=loaded ActiveState=active Result=success Job= ExecMainStartTimestampMonotonic=1; "
	for kubelet, want := range map[string]string{
		":": "",
		"ActiveState=inactive Job=7 ExecMainStartTimestampMonotonic=0":                   "",
		"ActiveState=inactive ExecMainStartTimestampMonotonic=0":                         report("inactive"),
		"ActiveState=activating Job=7 Result=exit-code":                                  report("activating"),
		"ExecMainStartTimestampMonotonic=$(tr -d . </proc/uptime | cut -d ' ' -f 1)0000": report("active"),
	} {
		n.stub("systemctl", steady+"if [[ $5 == kubelet.service ]]; then "+kubelet+`; fi; echo "${!3}"`)
		n.want(nodeapi.AgentPath+" stopped", want)
	}
}
