//go:build linux

package bench

import (
	"bytes"
	"os"
	"runtime"
	"testing"
)

func TestPeakMemoryCountsWhatWasTouched(t *testing.T) {
	const size = 64 << 20
	touched := bytes.Repeat([]byte{1}, size)
	program, peak, err := PeakMemory(os.Getpid())
	runtime.KeepAlive(touched)
	if err != nil || program != "bench.test" || peak < size || peak > 16*size {
		t.Errorf("got %q with %d bytes, %v; want bench.test with a little over %d", program, peak, err, size)
	}
}
