// Package testenv lets a test say what it needs of the machine that runs it.
package testenv

import (
	"net"
	"os"
	"os/exec"
	"runtime"
	"testing"
)

// Missing skips the test for want of something, or fails it when
// LIVEBOOT_NO_SKIP is set, as it is in CI.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("LIVEBOOT_NO_SKIP") != "" {
		t.Fatalf("needs %s", what)
	}
	t.Skipf("needs %s", what)
}

// Tool returns the path of a program that the test cannot do without.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name+" on PATH; make test installs it")
	}
	return path
}

// Root ends the test unless it runs as root on Linux.
func Root(t testing.TB) {
	t.Helper()
	if runtime.GOOS != "linux" || os.Geteuid() != 0 {
		Missing(t, "root on Linux")
	}
}

// FreeAddresses returns so many different ones on loopback, each with its port.
func FreeAddresses(t testing.TB, n int) (addresses []string) {
	t.Helper()
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses
}
