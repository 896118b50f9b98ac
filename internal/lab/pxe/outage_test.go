//go:build linux

package pxe

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/flatcar"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/inventory"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/netboot"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

const (
	mac           spec.MAC = "52:54:00:00:00:0a"
	machineScript          = "/ipxe?mac=" + hyphenatedMAC
)

// oneImage stands for the cache, and is both the kernel and the initrd.
type oneImage flatcar.File

func (i oneImage) OSFile(context.Context, flatcar.Release, string) (flatcar.File, error) {
	return flatcar.File(i), nil
}

// site is the real boot server, behind a link that can break.
type site struct {
	*httptest.Server
	store  *inventory.Store
	server *netboot.Server
	// breakAt is the part of a URL at which the link breaks, in the middle of the answer.
	breakAt atomic.Pointer[string]
	broken  atomic.Bool
}

func newSite(t *testing.T, breakAt string) *site {
	image := oneImage{Path: filepath.Join(t.TempDir(), "image"), Size: int64(len("initrd and more"))}
	must(t, os.WriteFile(image.Path, []byte("initrd and more"), 0o600))
	s := &site{store: inventory.New(t.TempDir())}
	s.breakAt.Store(&breakAt)
	s.server = netboot.New(s.store, image, slog.New(slog.DiscardHandler))
	listener, err := s.server.Listen(t.Context(), netboot.Config{
		Address: netip.MustParseAddr("127.0.0.1"), DisableDHCP: true, DisableTFTP: true,
	})
	must(t, err)
	t.Cleanup(func() { must(t, listener.Close()) })
	target, err := url.Parse(listener.URL())
	must(t, err)

	link := httputil.NewSingleHostReverseProxy(target)
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.broken.Load() {
			panic(http.ErrAbortHandler)
		}
		answer := httptest.NewRecorder()
		link.ServeHTTP(answer, r)
		body := strings.ReplaceAll(answer.Body.String(), target.Host, r.Host)
		if at := s.breakAt.Load(); at != nil && strings.Contains(r.URL.String(), *at) {
			s.broken.Store(true)
			w.Header().Set("Content-Length", "100000")
		}
		w.WriteHeader(answer.Code)
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *site) mend() {
	s.breakAt.Store(nil)
	s.broken.Store(false)
}

func (s *site) publish(t *testing.T, version string) {
	must(t, s.store.Put(t.Context(), inventory.Entry{
		MAC: mac, ClusterID: "c1", Name: "node", Generation: "1", Release: flatcar.Release{Version: version, Architecture: "amd64"},
		KernelArgs: []string{"version=" + version}, Ignition: []byte("{}"), IgnitionInInitrd: true,
	}))
}

func TestABootOutlastsTheServersAbsence(t *testing.T) {
	for _, c := range []struct {
		start, breakAt, command string
		away                    time.Duration
	}{
		{"/boot.ipxe", "/ipxe?", "chain", time.Minute},
		{"/boot.ipxe", flatcar.KernelFile, "kernel", time.Hour},
		{machineScript, flatcar.InitrdFile, "initrd", time.Minute},
		{machineScript, "ignition.cpio.gz", "initrd", time.Minute},
	} {
		for _, then := range []string{"1.0.0", "2.0.0", ""} {
			t.Run(c.breakAt+" then "+cmp.Or(then, "withdrawn"), func(t *testing.T) {
				s, m := newSite(t, c.breakAt), newMachine(t)
				s.publish(t, "1.0.0")
				m.asleep = func() {
					if m.slept != c.away {
						return
					}
					s.mend()
					if then == "" {
						must(t, s.store.Withdraw(t.Context(), mac, "1"))
					} else {
						s.publish(t, then)
					}
				}
				cmdline, err := m.netboot(t.Context(), s.URL+c.start)
				if (err != nil) != (then == "") || err == nil && !strings.HasSuffix(cmdline, "version="+then) || m.slept != c.away {
					t.Errorf("got %q, %v after %s", cmdline, err, m.slept)
				}
				if !strings.Contains(m.screen.String(), "iPXE: "+c.command+" failed: "+s.URL) {
					t.Errorf("the console has:\n%.1000s", m.screen.String())
				}
				if then == "" && m.images.kernel {
					t.Error("a kernel is left for whatever boots next")
				}
			})
		}
	}
}

func TestAMachineWithNoEntryGoesOnAtOnce(t *testing.T) {
	m := newMachine(t)
	if _, err := m.netboot(t.Context(), newSite(t, "nothing").URL+"/boot.ipxe"); err == nil || m.slept != 0 || !strings.Contains(m.screen.String(), "no boot entry") {
		t.Errorf("got %v after %s:\n%s", err, m.slept, m.screen.String())
	}
}

func TestAMachineThatMayHaveNoEntryDoesNotWaitForEver(t *testing.T) {
	m := newMachine(t)
	if _, err := m.netboot(t.Context(), newSite(t, "/ipxe?").URL+"/boot.ipxe"); err == nil || m.slept != 5*time.Minute {
		t.Errorf("got %v after %s", err, m.slept)
	}
}

// Too little memory, or a kernel for another processor, fails like this.
func TestAMachineThatCannotLoadItsImagesGivesUpAndShowsWhere(t *testing.T) {
	s, m := newSite(t, flatcar.KernelFile), newMachine(t)
	s.publish(t, "1.0.0")
	m.asleep = func() { s.broken.Store(false) }
	_, err := m.netboot(t.Context(), s.URL+machineScript)
	if tries := strings.Count(m.screen.String(), "iPXE: kernel failed"); err == nil || tries != 10 {
		t.Errorf("got %v after %d tries", err, tries)
	}
	if got := s.server.Progress(mac); got.Stage != netboot.StageKernel {
		t.Errorf("the server says: %s", got.Explain())
	}
}
