//go:build linux

package bench

import (
	"fmt"
	"runtime"

	"golang.org/x/sys/unix"
)

// Host is a thread with a network namespace of its own. The namespace has no
// name, so it cannot outlive this process.
type Host struct {
	// Thread is the kernel's id, by which a link is moved into the namespace.
	Thread int
	work   chan func()
}

// NewHost takes root.
func NewHost() (*Host, error) {
	h, locked := &Host{work: make(chan func())}, make(chan struct{})
	go h.run(locked)
	<-locked
	err := h.Do(func() error {
		h.Thread = unix.Gettid()
		return unix.Unshare(unix.CLONE_NEWNET)
	})
	if err != nil {
		h.Close()
		return nil, fmt.Errorf("making a network namespace, which takes root: %w", err)
	}
	return h, nil
}

// run leaves its thread locked, so that the thread ends with it.
func (h *Host) run(locked chan struct{}) {
	runtime.LockOSThread()
	if unix.Gettid() == unix.Getpid() {
		// The main thread never ends. While it is held, another is chosen.
		go h.run(locked)
		<-locked
		runtime.UnlockOSThread()
		return
	}
	close(locked)
	for call := range h.work {
		call()
	}
}

// Do runs a call inside. The sockets and processes that it makes stay there.
func (h *Host) Do(call func() error) error {
	result := make(chan error)
	h.work <- func() { result <- call() }
	return <-result
}

// Close ends the thread.
func (h *Host) Close() { close(h.work) }
