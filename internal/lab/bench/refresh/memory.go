//go:build linux

package refresh

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab/bench"
)

// watchChildren follows the peak resident size of a process's children, until
// the result is asked for. The kernel keeps each one's high-water mark, so only
// growth in a child's last moments can be missed.
func watchChildren(pid int) (peak func() int64) {
	stop, result := make(chan struct{}), make(chan int64)
	go func() {
		var most int64
		for tick := time.Tick(50 * time.Millisecond); ; {
			select {
			case <-tick:
				most = max(most, largestChild(pid))
			case <-stop:
				result <- most
				return
			}
		}
	}()
	return func() int64 {
		close(stop)
		return <-result
	}
}

// largestChild passes over errors, since threads and children end at any time.
func largestChild(pid int) (most int64) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			id, _ := strconv.Atoi(child)
			// Until it has run a program, a child shows its parent's memory.
			if program, peak, _ := bench.PeakMemory(id); strings.HasPrefix(program, "terraform-prov") {
				most = max(most, peak)
			}
		}
	}
	return most
}
