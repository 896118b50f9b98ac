package hook

import (
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
)

// try runs a script, and checks that nothing of it is left in RAM.
func try(t *testing.T, script string, secrets map[string]string) error {
	t.Helper()
	ram := t.TempDir()
	err := runIn(ram, nodeapi.RunHook{Script: script, Secrets: secrets})
	if left, unread := os.ReadDir(ram); unread != nil || len(left) > 0 {
		t.Errorf("it left %v (%v)", left, unread)
	}
	return err
}

func TestNoPartOfASecretIsShown(t *testing.T) {
	got := blank("tried abc, abcdef and line two", map[string]string{"a": "abc\n", "b": "abcdef", "c": "line one\r\nline two", "d": ""})
	if want := "tried [secret], [secret] and [secret]"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAScriptFindsItsSecretsAndNoInput(t *testing.T) {
	const script = `printf 'a\0\n\n' | cmp - "$SECRETS/key"; test -e "$SECRETS/empty"; test "$(stat -c %a "$SECRETS") $0 $(cat)" = "700 before_join "`
	if err := try(t, script, map[string]string{"key": "a\x00\n\n", "empty": ""}); err != nil {
		t.Error(err)
	}
	if err := try(t, "true", map[string]string{"../key": "a"}); err == nil {
		t.Error("a secret was written outside the directory")
	}
}

func TestAFailureShowsTheEndOfTheOutput(t *testing.T) {
	for script, want := range map[string]string{
		`cat "$SECRETS/key"; echo oh >&2; exit 3`:      "exit status 3: [secret]\n[secret]\noh",
		"false | true; echo went on":                   "exit status 1",
		"kill -KILL $$":                                "signal: killed",
		"echo early; printf 'y\\n%.0s' {1..40}; false": "exit status 1: y" + strings.Repeat("\ny", 39),
		// The limit falls within the secret.
		`printf 'hunter2%016380d' 0; false`: "exit status 1: ret]" + strings.Repeat("0", 16380),
	} {
		if err := try(t, script, map[string]string{"key": "hunter2\nsecond line\n"}); err == nil || err.Error() != want {
			t.Errorf("%s: %.200v", script, err)
		}
	}
}

func TestAScriptMayLeaveADaemonRunning(t *testing.T) {
	err := try(t, "sleep 120 & echo $!; false", nil)
	if err == nil {
		t.Fatal("the script passed")
	}
	pid, unread := strconv.Atoi(strings.TrimPrefix(err.Error(), "exit status 1: "))
	if unread != nil {
		t.Fatal(err)
	}
	// One that has ended has no program, even before it is reaped.
	if _, err := os.Readlink("/proc/" + strconv.Itoa(pid) + "/exe"); err != nil {
		t.Fatalf("the daemon is gone: %v", err)
	}
	_ = syscall.Kill(pid, syscall.SIGKILL)
}
