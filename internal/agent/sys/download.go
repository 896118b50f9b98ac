//go:build linux

package sys

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// Download puts a file in place only once it is whole, and has this SHA-256.
func Download(url, sha256, path string) error {
	staged := filepath.Join(filepath.Dir(path), Staged)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	defer os.Remove(staged)
	// A mirror's URL may carry a login, so it stays off the command line.
	curl := exec.Command("curl", "--config", "-", "--fail", "--silent", "--show-error", "--location", "--globoff",
		"--proto", "=http,https", "--retry", "3", "--connect-timeout", "20", "--speed-limit", "1024", "--speed-time", "60", "--output", staged)
	curl.Stdin = strings.NewReader("url = " + strconv.Quote(url))
	// The boot server, which names a file by its digest, is always reached directly.
	if !strings.Contains(url, "/assets/sha256/"+sha256+"/") {
		curl.Env = append(os.Environ(), ProxyVariables()...)
	}
	_, err := Output(curl)
	const curlCouldNotWrite = 23
	if ExitCode(err) == curlCouldNotWrite {
		return fmt.Errorf("the image could not be written to %s, which may be full: %w", filepath.Dir(path), err)
	} else if err != nil {
		return fmt.Errorf("the node could not download the image; check its route to the boot server or mirror: %w", err)
	}
	if got, err := Digest(staged); err != nil {
		return err
	} else if got != sha256 {
		return fmt.Errorf("the download has SHA-256 %s rather than %s; check the mirror", got, sha256)
	}
	f, err := os.Open(staged)
	if err != nil {
		return err
	}
	if err := errors.Join(f.Sync(), f.Close()); err != nil {
		return err
	}
	return Rename(staged, path)
}
