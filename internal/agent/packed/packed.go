// Package packed holds the agent's programs, which make builds before the provider.
package packed

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
)

//go:generate go run ./pack

//go:embed built
var built embed.FS

// Agent is the program for one architecture.
type Agent struct {
	Gzip []byte
	// SHA256 is that of the unpacked program.
	SHA256 string
}

// ErrMissing means that the provider was built by go build alone.
var ErrMissing = errors.New("this provider was built without its node agent; build it with make build")

// Machines maps what uname -m prints to Go's name for it.
var Machines = map[string]string{"x86_64": "amd64", "aarch64": "arm64"}

// For returns the agent for a machine, which is named as uname -m does.
func For(machine string) (Agent, error) {
	arch, known := Machines[machine]
	if !known {
		return Agent{}, fmt.Errorf("the machine's architecture is %q, and liveboot's agent runs only on x86_64 and aarch64", machine)
	}
	program, err := built.ReadFile("built/" + arch + ".gz")
	digest, digestErr := built.ReadFile("built/" + arch + ".sha256")
	if err = errors.Join(err, digestErr); errors.Is(err, fs.ErrNotExist) {
		return Agent{}, ErrMissing
	}
	return Agent{Gzip: program, SHA256: string(digest)}, err
}

// Has is true if an agent with this SHA-256 is among those that are packed.
func Has(sha256 string) bool {
	for _, arch := range Machines {
		if digest, err := built.ReadFile("built/" + arch + ".sha256"); err == nil && string(digest) == sha256 {
			return true
		}
	}
	return false
}
