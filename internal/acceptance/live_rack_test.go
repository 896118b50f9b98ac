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
	s := &scenario{T: t}
	rack := func(args ...string) string {
		t.Helper()
		output, err := exec.CommandContext(context.WithoutCancel(t.Context()), program, args...).CombinedOutput()
		if err != nil {
			t.Fatalf("rack %v: %v\n%s", args, err, output)
		}
		return string(output)
	}
	t.Cleanup(func() { rack("down") })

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

// absent fails if a shell command prints anything.
func absent(t *testing.T, command string) error {
	t.Helper()
	if output, _ := exec.CommandContext(t.Context(), "sh", "-c", command).Output(); len(output) > 0 {
		return fmt.Errorf("left over: %s", strings.TrimSpace(string(output)))
	}
	return nil
}
