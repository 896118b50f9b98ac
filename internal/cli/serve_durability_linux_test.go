package cli

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/bootserver"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/flatcar"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/inventory"
)

// ledger is what one writer has been told of its machines. Version 0 is no entry.
type ledger struct {
	release  flatcar.Release
	first    int
	versions [4]int
	latest   int
	// doubt is the write that got no answer, and so may or may not have been made.
	doubt struct{ machine, version int }
}

// entry is large, so that a kill is likely to fall within its writing.
func (l *ledger) entry(machine, version int) inventory.Entry {
	e := entryOf(l.release, l.first+machine)
	e.Ignition = fmt.Appendf(nil, `{"version": %d, "padding": %q}`, version, strings.Repeat("x", 16<<10))
	return e
}

// write adds, replaces or withdraws one entry.
func (l *ledger) write(ctx context.Context, client bootserver.Service) (err error) {
	l.latest++
	machine, version := rand.N(len(l.versions)), l.latest
	if e := l.entry(machine, version); rand.N(5) == 0 {
		version, err = 0, client.Withdraw(ctx, e.MAC, e.Generation)
	} else {
		err = client.Publish(ctx, e)
	}
	if l.doubt.machine, l.doubt.version = machine, version; err == nil {
		l.versions[machine] = version
	}
	return err
}

func (l *ledger) audit(t *testing.T, client bootserver.Service) {
	t.Helper()
	for machine, version := range l.versions {
		got, err := client.Entry(t.Context(), macOf(l.first+machine))
		is := func(version int) bool {
			return version == 0 && errors.Is(err, inventory.ErrNotFound) || err == nil && reflect.DeepEqual(got, l.entry(machine, version))
		}
		if machine == l.doubt.machine && is(l.doubt.version) {
			l.versions[machine] = l.doubt.version
		} else if !is(version) {
			t.Fatalf("machine %d was acknowledged at version %d, and has %.30s, %v", l.first+machine, version, got.Ignition, err)
		}
	}
}

func TestAccServeKilledAmidWritesLosesNothing(t *testing.T) {
	if !isolated(t) {
		return
	}
	directory, release := t.TempDir(), mirror(t, 100)
	ledgers := []*ledger{{release: release, first: 100}, {release: release, first: 200}, {release: release, first: 300}}
	s := serve(t, directory)
	// One client throughout, so the token must survive too.
	client := s.client(t)
	for range 100 {
		ctx, cancel := context.WithCancel(t.Context())
		var writers sync.WaitGroup
		acknowledged := make(chan struct{})
		acknowledge := sync.OnceFunc(func() { close(acknowledged) })
		for _, l := range ledgers {
			writers.Go(func() {
				defer acknowledge()
				err := l.write(ctx, client)
				for ; err == nil; err = l.write(ctx, client) {
					acknowledge()
				}
				if ctx.Err() == nil {
					t.Errorf("a write was refused: %v", err)
				}
			})
		}
		<-acknowledged
		time.Sleep(rand.N(20 * time.Millisecond))
		s.kill()
		cancel()
		writers.Wait()

		s = serve(t, directory)
		for _, l := range ledgers {
			l.audit(t, client)
		}
	}
	wantPage(t, "/healthz", http.StatusOK)
}

func TestAccServeOnAFullDisk(t *testing.T) {
	if !isolated(t) {
		return
	}
	ctx, directory := t.Context(), t.TempDir()
	must(t, syscall.Mount("tmpfs", directory, "tmpfs", 0, "size=4m"))
	t.Cleanup(func() { must(t, syscall.Unmount(directory, syscall.MNT_DETACH)) })
	s := serve(t, directory)
	client, kept := s.client(t), entryOf(mirror(t, 100), 1)
	must(t, client.Publish(ctx, kept))
	wantPage(t, "/healthz", http.StatusOK)

	wantFull := func(err error) {
		t.Helper()
		wantText(t, fmt.Sprint(err), "no space left on device", "make room")
	}
	// This write fails part of the way, and later ones at their first byte.
	larger := kept
	larger.Ignition = fmt.Appendf(nil, "%q", strings.Repeat("x", 4<<20))
	wantFull(client.Publish(ctx, larger))
	wantPage(t, "/healthz", http.StatusOK)

	ballast := filepath.Join(directory, "ballast")
	fill := func() {
		must(t, os.RemoveAll(ballast))
		if err := os.WriteFile(ballast, make([]byte, 4<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("filling the disk gave %v", err)
		}
	}
	fill()
	wantFull(client.Publish(ctx, entryOf(kept.Release, 2)))
	wantFull(client.GrantPermit(ctx, "c1"))
	wantPage(t, "/healthz", http.StatusServiceUnavailable, "the disk is full")
	wantPage(t, "/metrics", http.StatusOK, "liveboot_healthy 0")

	s.kill()
	must(t, os.Remove(filepath.Join(directory, "serve.url")))
	fill()
	serve(t, directory)
	wantPage(t, "/ignition?mac="+string(kept.MAC), http.StatusOK, string(kept.Ignition))
	wantPage(t, kernelPath, http.StatusOK, "kkk")
	wantPage(t, "/ignition?mac="+string(macOf(2)), http.StatusNotFound)

	must(t, os.Remove(ballast))
	must(t, client.Publish(ctx, entryOf(kept.Release, 2)))
	wantPage(t, "/healthz", http.StatusOK)
}

func TestAccServeHealthTellsTheTruth(t *testing.T) {
	if !isolated(t) {
		return
	}
	directory := t.TempDir()
	must(t, syscall.Mount(directory, directory, "", syscall.MS_BIND, ""))
	t.Cleanup(func() { must(t, syscall.Unmount(directory, syscall.MNT_DETACH)) })
	client, e := serve(t, directory).client(t), entryOf(mirror(t, 100), 1)
	wantHealth := func(code int, text string) {
		t.Helper()
		for _, address := range []string{bootAddress, apiAddress} {
			if got, body := exchange(t, address, http.MethodGet, "/healthz", "", ""); got != code || body != text+"\n" {
				t.Errorf("%s gave %d %q, want %d %q", address, got, body, code, text)
			}
		}
	}
	must(t, client.Publish(t.Context(), e))
	wantHealth(200, "ok")

	must(t, inventory.WriteFile(filepath.Join(directory, "entries", "52-54-00-00-00-01.json"), []byte("{")))
	must(t, os.Chtimes(filepath.Join(directory, "entries"), time.Time{}, time.Now().Add(time.Second)))
	wantHealth(503, "a boot entry is damaged")
	wantRun(t, 0, "status --directory "+directory, "52:54:00:00:00:01", "damaged")
	must(t, client.Publish(t.Context(), e))
	wantHealth(200, "ok")

	must(t, syscall.Mount("", directory, "", syscall.MS_BIND|syscall.MS_REMOUNT|syscall.MS_RDONLY, ""))
	wantHealth(503, "the inventory cannot be written")
	must(t, syscall.Mount("", directory, "", syscall.MS_BIND|syscall.MS_REMOUNT, ""))
	must(t, os.Remove(filepath.Join(directory, "format")))
	wantHealth(503, "the inventory is gone")
}
