package bench

import (
	"fmt"
	"os"
	"strings"
)

// PeakMemory returns the name of a process's program, cut to 15 bytes, and the
// most bytes that it has had resident.
func PeakMemory(pid int) (program string, bytes int64, err error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return "", 0, err
	}
	var kibibytes int64
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	if _, err := fmt.Sscan(rest, &kibibytes); err != nil {
		return "", 0, fmt.Errorf("reading the peak memory of process %d: %w", pid, err)
	}
	program, _, _ = strings.Cut(strings.TrimPrefix(string(status), "Name:\t"), "\n")
	return program, kibibytes << 10, nil
}
