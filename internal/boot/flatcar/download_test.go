package flatcar

import (
	"context"
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"
)

// partly promises the whole kernel, sends its first 1000 bytes, and then waits.
func partly(wait func(*http.Request)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(len(kernel)))
		_, _ = w.Write(kernel[:1000])
		w.(http.Flusher).Flush()
		wait(r)
	}
}

var (
	hangUp = partly(func(*http.Request) {})
	stall  = partly(func(r *http.Request) { <-r.Context().Done() })
)

func unavailable(w http.ResponseWriter, _ *http.Request) {
	w.WriteHeader(http.StatusServiceUnavailable)
}

func TestAnInterruptedDownloadIsCompleted(t *testing.T) {
	whole := func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(kernel) }
	mislabelled := func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		whole(w, r)
	}
	wrongRange := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Range", "bytes 5-9/80000")
		w.WriteHeader(http.StatusPartialContent)
	}
	for name, tc := range map[string]struct {
		faults []http.HandlerFunc
		ranges []string
	}{
		"connection lost":    {[]http.HandlerFunc{hangUp}, []string{"", "bytes=1000-"}},
		"stalled":            {[]http.HandlerFunc{stall}, []string{"", "bytes=1000-"}},
		"unavailable":        {[]http.HandlerFunc{unavailable}, []string{"", ""}},
		"ranges unsupported": {[]http.HandlerFunc{hangUp, whole}, []string{"", "bytes=1000-"}},
		"wrong range":        {[]http.HandlerFunc{hangUp, wrongRange}, []string{"", "bytes=1000-", ""}},
		"labelled as gzip":   {[]http.HandlerFunc{mislabelled}, []string{""}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.cache.limits.stall = time.Second
			s.fail(kernelPath, tc.faults...)
			s.wantKernel(t)
			s.wantRequests(t, kernelPath, tc.ranges...)
		})
	}
}

func TestRetriesEndAndTheNextRunResumes(t *testing.T) {
	s := newSite(t)
	s.cache.limits.attempts = 2
	s.fail(kernelPath, hangUp, unavailable)
	s.wantFailure(t, "failed 2 times", "503")
	s.wantKernel(t)
	s.wantRequests(t, kernelPath, "", "bytes=1000-", "bytes=1000-")
}

func TestWhatAKilledRunLeftIsUsedOnlyIfSound(t *testing.T) {
	for name, tc := range map[string]struct {
		left   []byte
		ranges []string
	}{
		"all of it":     {kernel, []string{"bytes=80000-"}},
		"other content": {make([]byte, 1000), []string{"bytes=1000-", ""}},
		"too much":      {slices.Concat(kernel, []byte("!")), []string{"bytes=80001-", ""}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			part := s.cache.slotOf(s.release.URL(KernelFile), KernelFile).partPath()
			must(t, os.MkdirAll(filepath.Dir(part), 0o700))
			must(t, os.WriteFile(part, tc.left, 0o600))
			s.wantKernel(t)
			s.wantRequests(t, kernelPath, tc.ranges...)
		})
	}
}

func TestCancellingOneCallerDoesNotFailTheNext(t *testing.T) {
	s := newSite(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s.fail(kernelPath, partly(func(r *http.Request) {
		cancel()
		<-r.Context().Done()
	}))
	if _, err := s.cache.OSFile(ctx, s.release, KernelFile); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want a cancellation", err)
	}
	s.wantKernel(t)
}

func TestAPrivateAuthorityNeedsTheCABundle(t *testing.T) {
	s := newSiteOn(t, httptest.NewTLSServer)
	s.wantFailure(t, "add it to ca_bundle")
	s.release.CABundle = "ca.pem"
	s.wantFailure(t, "no PEM certificate")
	s.release.CABundle = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}))
	s.wantKernel(t)
}

// net/http reads the proxy variables once and never proxies loopback, so the
// download runs in a new process, from a host that only the proxy knows.
func TestProcessesShareOneDownloadThroughTheEnvironmentsProxy(t *testing.T) {
	release := Release{Version: "1.2.3", Architecture: "amd64", Mirror: "http://mirror.invalid", SigningKey: os.Getenv("TEST_KEY")}
	if dir := os.Getenv("TEST_CACHE"); dir != "" {
		f, err := NewCache(dir, nil).OSFile(t.Context(), release, KernelFile)
		wantFile(t, f, err, kernel)
		return
	}
	s := newSite(t)
	children := make([]*exec.Cmd, 3)
	for i := range children {
		children[i] = exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		children[i].Env = append(os.Environ(), "HTTP_PROXY="+s.URL, "http_proxy="+s.URL, "NO_PROXY=", "no_proxy=",
			"TEST_CACHE="+s.cache.dir, "TEST_KEY="+s.release.SigningKey)
		must(t, children[i].Start())
	}
	for _, child := range children {
		must(t, child.Wait())
	}
	s.wantRequests(t, kernelPath, "")
}
