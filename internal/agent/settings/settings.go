//go:build linux

// Package settings keeps what changes on a running node and is set again at every boot: SSH keys, CAs, time
// servers, mirrors, the proxy, registry logins, sysctls and modules. Whoever changes them holds the lock.
package settings

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/self"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
)

// Dir is where they are stored. It holds secrets.
func Dir(n self.Node) string { return n.Store() + "/settings" }

const format = 1

type stored[T any] struct {
	Format int `json:"format"`
	Value  *T  `json:"value"`
}

// load gives nil if nothing has been stored.
func load[T any](path string) (value *T, err error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return value, nil
	} else if err != nil {
		return nil, err
	}
	var s stored[T]
	if err := json.Unmarshal(text, &s); err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	if s.Format != format {
		return nil, fmt.Errorf("%s has format %d, and this agent reads format %d", path, s.Format, format)
	}
	return s.Value, nil
}

// loadOrZero is for what is about to be replaced, which also mends it if it is damaged.
func loadOrZero[T any](path string) (value T) {
	if found, _ := load[T](path); found != nil {
		return *found
	}
	return value
}

func save[T any](path string, value T) error {
	text, err := json.Marshal(stored[T]{format, &value})
	if present, _ := os.ReadFile(path); err != nil || slices.Equal(present, text) {
		return err
	}
	return sys.WriteFile(path, string(text), 0o600)
}

// Status writes nothing. What cannot be read counts as changed, so that an apply replaces it.
func Status(n self.Node) (s nodeapi.Settings) {
	for _, describe := range []func(self.Node, *nodeapi.Settings) error{describeKeys, describeSystem, describeKernel} {
		if describe(n, &s) != nil {
			s.Changed = append(s.Changed, Dir(n))
		}
	}
	return s
}

// Leave takes the logins, sysctls and modules off a host. It keeps the keys, which may be the only way in.
func Leave(n self.Node) error {
	_, err := Tune(n, nodeapi.TuneKernel{})
	return errors.Join(err, putLogins(nil, nil), sys.Shred(Dir(n)))
}
