package bootserver

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/flatcar"
)

func cachedFiles(t *testing.T, directory, pattern string) []string {
	names, err := filepath.Glob(filepath.Join(directory, "cache", "*", pattern))
	must(t, err)
	return names
}

// passAYear leaves the cache as it would be after a year without use.
func passAYear(t *testing.T, directory string) {
	for _, name := range cachedFiles(t, directory, "*.used") {
		must(t, os.Chtimes(name, time.Time{}, time.Now().AddDate(-1, 0, 0)))
	}
}

// rot keeps the size and the time of the one cached file with this name.
func rot(t *testing.T, directory, name string) (path string) {
	path = cachedFiles(t, directory, name)[0]
	info, err := os.Stat(path)
	must(t, err)
	must(t, errors.Join(os.WriteFile(path, make([]byte, info.Size()), 0o600), os.Chtimes(path, time.Time{}, info.ModTime())))
	return path
}

func TestUpgradesDoNotFillTheCache(t *testing.T) {
	ctx, directory, o := t.Context(), t.TempDir(), newOrigin(t)
	l, upgraded, stays := onLoopback(t, directory), o.entry(), o.entry()
	stays.MAC = macB
	must(t, l.Publish(ctx, stays))
	for _, version := range []string{"5000.0.0", "5001.0.0", "5002.0.0", "5003.0.0"} {
		passAYear(t, directory)
		upgraded.Release.Version = version
		must(t, l.Publish(ctx, upgraded))
	}

	damaged := filepath.Join(directory, "entries", "52-54-00-00-00-0c.json")
	must(t, os.WriteFile(damaged, nil, 0o600))
	l = onLoopback(t, directory)
	if prune(ctx, l.Store, l.cache, l.log); len(cachedFiles(t, directory, flatcar.InitrdFile)) != 5 {
		t.Error("the cache was pruned, though one entry's needs are unknown")
	}

	// What stays is the release of each entry, and the one that was booted until just now.
	must(t, os.Remove(damaged))
	base := bootURL(t, l)
	for deadline := time.Now().Add(2 * time.Minute); len(cachedFiles(t, directory, "*.used")) != 6; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the cache still has %q", cachedFiles(t, directory, "*.used"))
		}
	}
	o.Close()
	if code, _ := get(t, base+"/assets/52-54-00-00-00-0b/4593.2.5/"+flatcar.InitrdFile); code != http.StatusOK {
		t.Errorf("the node that was not upgraded gets %d", code)
	}
	upgraded.Release.Version = "5002.0.0"
	must(t, l.Publish(ctx, upgraded))
}

func TestAnExternalServersDiskImagesArePruned(t *testing.T) {
	directory, release := t.TempDir(), newOrigin(t).release()
	for _, release.Version = range []string{"5000.0.0", "5001.0.0"} {
		passAYear(t, directory)
		_, err := External(directory, nil).Offer(t.Context(), Asset{DiskImage: release}, "")
		must(t, err)
	}
	if got := cachedFiles(t, directory, flatcar.DiskImageFile); len(got) != 1 {
		t.Errorf("the cache has %q", got)
	}
}

func TestNoRouteServesRot(t *testing.T) {
	ctx, directory, o := t.Context(), t.TempDir(), newOrigin(t)
	l := onLoopback(t, directory)
	must(t, l.Publish(ctx, o.entry()))
	offer, err := l.Offer(ctx, Asset{Extension: o.extension()}, "127.0.0.1")
	must(t, err)
	base := bootURL(t, l)
	for url, name := range map[string]string{
		base + "/assets/52-54-00-00-00-0a/4593.2.5/" + flatcar.KernelFile: flatcar.KernelFile,
		base + "/assets/flatcar/4593.2.5/" + flatcar.InitrdFile:           flatcar.InitrdFile,
		offer.URL: extensionFile,
	} {
		rot(t, directory, name)
		if _, body := get(t, url); body != name {
			t.Errorf("%s gave %q", url, body)
		}
	}
	if _, metrics := get(t, base+"/metrics"); !strings.Contains(metrics, "liveboot_damaged_files_total 3\n") {
		t.Errorf("the metrics are:\n%s", metrics)
	}
}

func TestAScrubMendsRotBeforeAnyMachineAsks(t *testing.T) {
	directory := t.TempDir()
	l := onLoopback(t, directory)
	must(t, l.Publish(t.Context(), newOrigin(t).entry()))
	path := rot(t, directory, flatcar.InitrdFile)
	l.scrub(t.Context())
	if got, err := os.ReadFile(path); string(got) != flatcar.InitrdFile || cachedFiles(t, directory, flatcar.DiskImageFile) != nil {
		t.Errorf("the initrd is %q, %v, among %q", got, err, cachedFiles(t, directory, "*"))
	}
}
