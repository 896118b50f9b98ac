//go:build linux

package acceptance

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab"
)

func TestAccLiveDemo(t *testing.T) {
	provider, program := requireLab(t)
	s := bareScenario(t)
	rack := rackCommand(t, program, ".")

	s.mentions(rack("demo", "--provider", provider, "--example", "../../examples/quickstart"),
		"c1 Ready control-plane", "w1 Ready <none>", "w2 Ready <none>", "1/1 Running", "power reset", "terraform taint")
	rack("run", "terraform", "plan", "-detailed-exitcode")

	// The keeper is killed, so that it cannot clean up.
	keeper, err := strconv.Atoi(s.read(lab.Dir + "/keeper.pid"))
	s.must(err)
	s.must(syscall.Kill(keeper, syscall.SIGKILL))
	s.eventually("the kernel to free the disks", func() error { return absent(t, `losetup --list | grep liveboot-rack`) })
	rack("down")
	s.must(absent(t, `find /sys/fs/cgroup -name 'liveboot-rack-*'`))
	if _, err := os.Stat(lab.Dir); err == nil {
		t.Errorf("%s is left", lab.Dir)
	}
}

// rackCommand returns what runs cmd/rack in a directory. The rack is removed when the test ends.
func rackCommand(t *testing.T, program, dir string) func(args ...string) string {
	rack := func(args ...string) string {
		t.Helper()
		cmd := exec.CommandContext(context.WithoutCancel(t.Context()), program, args...)
		cmd.Dir = dir
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("rack %v: %v\n%s", args, err, output)
		}
		return string(output)
	}
	t.Cleanup(func() { rack("down") })
	return rack
}

// TestAccLiveOwnRack follows the lab's guide.
func TestAccLiveOwnRack(t *testing.T) {
	provider, program := requireLab(t)
	s, dir := bareScenario(t), t.TempDir()
	s.must(os.CopyFS(dir, os.DirFS("../../examples/quickstart")))
	rack := rackCommand(t, program, dir)
	// shows waits for a command's output, whether or not it succeeds.
	shows := func(want, command string) {
		t.Helper()
		s.eventually(command, func() error {
			if got := rack("run", "sh", "-c", command+" || true"); !strings.Contains(got, want) {
				return fmt.Errorf("got %q, want %q", got, want)
			}
			return nil
		})
	}
	const onW1 = "ssh -o ConnectTimeout=2 -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null core@10.77.0.12 sudo "
	const state = onW1 + "/etc/liveboot/persist status"

	s.mentions(rack("up", "--controllers", "1", "--workers", "1", "--provider", provider), "w1 52:54:00:77:ab:02 10.77.0.12 ipmi://10.77.0.102")
	rack("run", "terraform", "init")
	rack("run", "terraform", "apply", "-auto-approve")
	rack("run", "sh", "-c", "terraform output -raw kubeconfig >kubeconfig")
	s.mentions(rack("run", "kubectl", "get", "nodes"), "c1 Ready", "w1 Ready")

	bootID := rack("run", "sh", "-c", onW1+"cat /proc/sys/kernel/random/boot_id 2>/dev/null")
	rack("cut", "link", "w1")
	shows("ssh: connect to host", state)
	rack("restore", "link", "w1")
	shows(bootID, onW1+"cat /proc/sys/kernel/random/boot_id")

	rack("cut", "disks", "w1")
	shows("no disk has this node's partition", state)
	rack("restore", "disks", "w1")
	rack("cut", "power", "w1")
	shows("Chassis Power is off", "ipmitool -I lanplus -C 3 -U admin -E -H 10.77.0.102 power status")
	rack("restore", "power", "w1")
	shows(`"state": "open"`, state)
	rack("run", "terraform", "plan", "-detailed-exitcode")
}

// absent fails if a shell command prints anything.
func absent(t *testing.T, command string) error {
	t.Helper()
	if output, _ := exec.CommandContext(t.Context(), "sh", "-c", command).Output(); len(output) > 0 {
		return fmt.Errorf("left over: %s", strings.TrimSpace(string(output)))
	}
	return nil
}
