//go:build linux

// Package hook runs a user's script on a host with an OS of its own.
package hook

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// maxShown keeps an error readable, in bytes.
const maxShown = 16 << 10

// Run runs the script, which finds each secret as a file in $SECRETS, in RAM.
// A failure has the end of its output, with the secrets blanked.
func Run(hook nodeapi.RunHook) error { return runIn("/run", hook) }

func runIn(ram string, hook nodeapi.RunHook) error {
	secrets, err := os.MkdirTemp(ram, "liveboot-secrets.")
	if err != nil {
		return err
	}
	defer os.RemoveAll(secrets)
	for name, secret := range hook.Secrets {
		if _, err := spec.ParseSecretName(name); err != nil {
			return err
		}
		// The directory keeps others out, and a copy that the script makes has the usual mode.
		if err := os.WriteFile(filepath.Join(secrets, name), []byte(secret), 0o644); err != nil {
			return err
		}
	}

	// With a file for its output, the script may leave a daemon running.
	log, err := os.OpenFile(secrets+".log", os.O_RDWR|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	// It may come to hold secrets, and without a name it is not left behind.
	if err := os.Remove(log.Name()); err != nil {
		return err
	}
	cmd := exec.Command("bash", "-e", "-o", "pipefail", "-c", hook.Script, "before_join")
	cmd.Env = append(os.Environ(), "SECRETS="+secrets)
	cmd.Stdout, cmd.Stderr = log, log
	err = cmd.Run()
	if err == nil {
		return nil
	}
	// It is cut to size last, so that no secret is cut in two.
	if end := blank(sys.Tail(written(log), 40), hook.Secrets); end != "" {
		return fmt.Errorf("%w: %s", err, end[max(0, len(end)-maxShown):])
	}
	return err
}

// written returns what a file has so far, however much a daemon goes on to add.
func written(f *os.File) string {
	info, err := f.Stat()
	if err != nil {
		return ""
	}
	text, _ := io.ReadAll(io.NewSectionReader(f, 0, info.Size()))
	return string(text)
}

// blank goes by lines, the longest first, so that no part of a secret is left.
func blank(text string, secrets map[string]string) string {
	var lines []string
	for _, secret := range secrets {
		for line := range strings.Lines(secret) {
			if line = strings.TrimSpace(line); line != "" {
				lines = append(lines, line)
			}
		}
	}
	slices.SortFunc(lines, func(a, b string) int { return len(b) - len(a) })
	for _, line := range lines {
		text = strings.ReplaceAll(text, line, "[secret]")
	}
	return text
}
