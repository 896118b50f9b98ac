// Command pack builds the agent for each architecture, and packs it for the provider to embed.
// The same sources and the same version of Go give the same bytes, on any host.
package main

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
)

func main() {
	for _, arch := range []string{"amd64", "arm64"} {
		if err := pack(arch); err != nil {
			log.Fatalf("packing the agent for %s: %v", arch, err)
		}
	}
}

func pack(arch string) error {
	dir, err := os.MkdirTemp("", "agent")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "agent")
	build := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", path, "../cmd/agent")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+arch, "GOAMD64=v1", "GOARM64=v8.0")
	build.Stderr = os.Stderr
	if err := build.Run(); err != nil {
		return err
	}
	program, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	name, digest := filepath.Join("built", arch), fmt.Appendf(nil, "%x", sha256.Sum256(program))
	if last, _ := os.ReadFile(name + ".sha256"); bytes.Equal(last, digest) {
		return nil
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err = w.Write(program)
	if err := errors.Join(err, w.Close(), os.WriteFile(name+".gz", packed.Bytes(), 0o644)); err != nil {
		return err
	}
	return os.WriteFile(name+".sha256", digest, 0o644)
}
