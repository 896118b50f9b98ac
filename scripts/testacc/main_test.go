//go:build linux

package main

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/testenv"
)

// The test binary is the program too, when it is called by that name.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "testacc" || (len(os.Args) > 1 && os.Args[1] == superviseCommand) {
		main()
		return
	}
	m.Run()
}

// checkout is a repository made of testdata/sample, with a cache of its own.
type checkout struct {
	*testing.T
	dir, cache string
	env        []string
}

func newCheckout(t *testing.T) checkout {
	for _, tool := range []string{"git", "go", "make"} {
		testenv.Tool(t, tool)
	}
	c := checkout{T: t, dir: t.TempDir(), cache: t.TempDir()}
	c.env = append(os.Environ(), "LIVEBOOT_CACHE="+c.cache, "LIVEBOOT_LAB=stand-in", "TMPDIR="+t.TempDir(), "MAKEFLAGS=", "GIT_CONFIG_GLOBAL=/dev/null")
	c.must(os.CopyFS(c.dir, os.DirFS("testdata/sample")))
	c.shell("git init; git config user.name A; git config user.email a@example.com; git add .; git commit -m first")
	return c
}

func (c checkout) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c checkout) with(variable string) checkout {
	c.env = append(c.env[:len(c.env):len(c.env)], variable)
	return c
}

func (c checkout) shell(command string) string {
	c.Helper()
	cmd := exec.CommandContext(c.Context(), "sh", "-ec", command)
	cmd.Dir, cmd.Env = c.dir, c.env
	output, err := cmd.CombinedOutput()
	if err != nil {
		c.Fatalf("%s: %v\n%s", command, err, output)
	}
	return strings.TrimSpace(string(output))
}

func (c checkout) command(args ...string) *exec.Cmd {
	self, err := os.Executable()
	c.must(err)
	cmd := exec.CommandContext(c.Context(), self, args...)
	cmd.Args[0], cmd.Dir, cmd.Env = "testacc", c.dir, c.env
	return cmd
}

// expect checks the exit code, the scenarios that started, in their order, and the output.
func (c checkout) expect(args string, code int, started string, patterns ...string) {
	c.Helper()
	cmd := c.command(strings.Fields(args)...)
	output, _ := cmd.CombinedOutput()
	var names []string
	for _, match := range regexp.MustCompile(`(?m)^=== RUN   TestAcc(\w+)$`).FindAllSubmatch(output, -1) {
		names = append(names, string(match[1]))
	}
	if got := cmd.ProcessState.ExitCode(); got != code || strings.Join(names, " ") != started {
		c.Errorf("%s: exit code %d after %q, want %d after %q:\n%s", args, got, names, code, started, output)
	}
	c.matches(string(output), patterns...)
}

func (c checkout) matches(text string, patterns ...string) {
	c.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(text) {
			c.Errorf("nothing matches %q in:\n%s", pattern, text)
		}
	}
}

// rackIsGone takes the lock that TestAccRack and its process hold.
func (c checkout) rackIsGone(flags int) {
	c.Helper()
	lock, err := os.Create(filepath.Join(c.cache, "rack"))
	c.must(err)
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|flags); err != nil {
		c.Errorf("the rack is still there: %v", err)
	}
}

func (c checkout) withRack() checkout { return c.with("SAMPLE_RACK=" + filepath.Join(c.cache, "rack")) }

func TestOutcomes(t *testing.T) {
	c := newCheckout(t)
	c.expect("-run Fail|Pass|Skip|Exit", 1, "Fail Pass Skip SkipInside Exit", "chatter",
		`TestAccPass +passed +\d+s`, `TestAccFail +failed +\d+s +see \S+/TestAccFail.log`, `TestAccExit +failed`,
		`TestAccSkip +not yet run .* skipped`, `TestAccSkipInside +not yet run .* skipped`, `\n1 passed, 2 failed, 2 not yet run\n$`)
	c.matches(c.shell(`cat "$LIVEBOOT_CACHE/testacc/stand-in/TestAccFail.log"`), "the cause")
	c.expect("-run Fail|Pass|Stages", 1, "Stages Fail", "2 passed, 1 failed, 0 not yet run")
	c.expect("-run Pass|Stages", 0, "", "2 passed, 0 failed, 0 not yet run")
	c.expect("-run Pass|Skip$", 1, "Skip")
	c.expect("-run Pass -again", 0, "Pass")
	c.expect("-run Pass -status", 0, "")
	c.with("LIVEBOOT_LAB=flatcar").expect("-run Pass -status", 1, "", `TestAccPass +not yet run +- *\n`)
}

func TestSubtestsAreNoPass(t *testing.T) {
	c := newCheckout(t)
	c.expect("-run Stages/first", 1, "Stages", `PASS: TestAccStages/first .*\nPASS`, `TestAccStages +not yet run .* only some subtests`)
	c.expect("-run Stages", 0, "Stages")
	c.expect("-run Stages/first", 1, "Stages")
	c.expect("-run Stages", 0, "")
}

func TestOtherSources(t *testing.T) {
	c := newCheckout(t)
	c.expect("-run Pass", 0, "Pass")
	c.shell("echo bad >internal/acceptance/input")
	c.expect("-run Pass -status", 1, "", `not yet run +- +last passed \d{4}-\d\d-\d\d \d\d:\d\d on `+c.shell("git rev-parse --short HEAD")+",")
	// bin/ still holds what was built before the edit.
	c.expect("-run Pass", 1, "Pass", `got "bad\\n"`)
	c.shell("git checkout .")
	c.expect("-run Pass", 0, "")
}

func TestEditDuringARun(t *testing.T) {
	c := newCheckout(t)
	const refused = "the sources changed"
	c.with("SAMPLE_AFTER_BUILD=echo >one.txt").expect("-run Pass", 1, "", refused)
	c.with("SAMPLE_EDIT=echo >two.txt").expect("-run Pass|Edit", 1, "Pass Edit", refused, "1 passed, 0 failed, 2 not yet run")
	c.with("SAMPLE_EDIT=echo bad >input; echo good >input").expect("-run AccEdit", 1, "Edit", refused)

	// A commit concerns only the scenarios that build it.
	c.with("SAMPLE_EDIT=git add .; git commit -m next").expect("-run Release$|AccEdit", 1, "Release Edit",
		`TestAccEdit +passed`, `TestAccRelease +not yet run`)
	c.with("SAMPLE_EDIT=git add ../..; git commit -m next").expect("-run ReleaseEdit", 1, "ReleaseEdit", refused)
}

func TestStopAndResume(t *testing.T) {
	for name, stop := range map[string]func(pid int) error{
		"Ctrl-C":  func(pid int) error { return syscall.Kill(-pid, syscall.SIGINT) },
		"SIGTERM": func(pid int) error { return syscall.Kill(pid, syscall.SIGTERM) },
		"SIGKILL": func(pid int) error { return syscall.Kill(pid, syscall.SIGKILL) },
	} {
		t.Run(name, func(t *testing.T) {
			c := newCheckout(t)
			const run = "-run Pass|Rack|Stages"
			// The passes of an earlier run must not hide that this one was cut short.
			c.expect(run, 0, "Pass Rack Stages")
			cmd := c.withRack().command(strings.Fields(run + " -again")...)
			cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			stdout, err := cmd.StdoutPipe()
			c.must(err)
			cmd.Stderr = cmd.Stdout
			c.must(cmd.Start())
			var output strings.Builder
			for lines := bufio.NewScanner(stdout); lines.Scan(); {
				output.WriteString(lines.Text() + "\n")
				if strings.Contains(lines.Text(), "the rack is up") {
					c.expect(run, 1, "", "another make testacc is running")
					c.expect(run+" -status", 1, "", "1 passed, 0 failed, 2 not yet run")
					c.must(stop(cmd.Process.Pid))
				}
			}
			if cmd.Wait() == nil {
				t.Error("a run that was stopped succeeded")
			}
			if name == "SIGKILL" {
				c.rackIsGone(0)
			} else {
				c.rackIsGone(syscall.LOCK_NB)
				c.matches(output.String(), "interrupted", `TestAccRack +not yet run`, `\n1 passed, 0 failed, 2 not yet run\n$`)
			}
			c.expect(run, 0, "Rack Stages", "3 passed, 0 failed, 0 not yet run")
		})
	}
}

func TestTimeout(t *testing.T) {
	c := newCheckout(t)
	c.withRack().expect("-run Rack -timeout 2s", 1, "Rack", "test timed out", `TestAccRack +failed`)
	c.rackIsGone(syscall.LOCK_NB)
}

func TestRefusals(t *testing.T) {
	c := newCheckout(t)
	c.expect("-run None", 1, "", "no scenario matches RUN=None")
	c.expect("Pass", 1, "", "select scenarios with -run")
	c.expect("-again -status", 1, "", "choose one")
	c.with("LIVEBOOT_CACHE=").expect("", 1, "", "through make testacc")
	c.with("SAMPLE_REFUSE=1").expect("-run Fail|Pass", 1, "", "needs root", "TestAccFail did not start", "0 passed, 0 failed, 2 not yet run")
}
