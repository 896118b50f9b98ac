//go:build linux

package lab

import (
	"context"
	"fmt"
	"net"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// Dial connects to an IP address and port from the operator's host in the rack.
func (r *Rack) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	return InNetwork(fmt.Sprintf("/proc/%d/ns/net", r.PID), func() (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, address)
	})
}

// InNetwork opens a socket in the network namespace at a path.
func InNetwork[Socket any](path string, open func() (Socket, error)) (socket Socket, err error) {
	namespace, err := os.Open(path)
	if err != nil {
		return socket, err
	}
	defer namespace.Close()
	done := make(chan struct{})
	go func() {
		defer close(done)
		// Left locked, the thread ends with the goroutine, and runs nothing else.
		runtime.LockOSThread()
		if err = unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET); err == nil {
			socket, err = open()
		}
	}()
	<-done
	return socket, err
}
