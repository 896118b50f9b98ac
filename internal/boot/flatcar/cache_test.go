package flatcar

import (
	"errors"
	"os"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestAFileIsFetchedOnceHoweverManyAsk(t *testing.T) {
	s := newSite(t)
	var files [16]File
	var errs [16]error
	var all sync.WaitGroup
	for i := range files {
		// Copies share only the directory, as processes do.
		cache := *s.cache
		all.Go(func() { files[i], errs[i] = cache.OSFile(t.Context(), s.release, KernelFile) })
	}
	all.Wait()
	for i := range files {
		wantFile(t, files[i], errs[i], kernel)
	}
	s.wantRequests(t, kernelPath, "")
	s.wantRequests(t, kernelPath+".sig", "")
}

func TestAHitNeedsNoNetwork(t *testing.T) {
	s := newSite(t)
	if first, again := s.wantKernel(t), s.wantKernel(t); again != first {
		t.Errorf("got %+v, want %+v", again, first)
	}
	s.wantRequests(t, kernelPath, "")
	s.wantRequests(t, kernelPath+".sig", "")
}

func TestAnotherKeyMustVouchForACachedFileItself(t *testing.T) {
	s, other := newSite(t), newSigner(t, 0)
	s.wantKernel(t)

	s.release.SigningKey = ""
	s.wantFailure(t, "no trusted key")
	s.release.SigningKey = other.public(t)
	s.wantFailure(t, "not in os_signing_key")
	s.put(kernelPath+".sig", other.sign(t, kernel, day))
	s.wantKernel(t)

	s.release.SigningKey = s.signer.public(t)
	s.wantKernel(t)
	s.wantRequests(t, kernelPath, "")
}

func TestNewContentDoesNotInheritTrust(t *testing.T) {
	s, other, rebuilt := newSite(t), newSigner(t, 0), []byte("rebuilt")
	s.wantKernel(t)
	s.put(kernelPath, rebuilt)
	s.put(kernelPath+".sig", other.sign(t, rebuilt, day))
	s.release.SigningKey = other.public(t)
	f, err := s.kernel(t)
	wantFile(t, f, err, rebuilt)

	s.release.SigningKey = s.signer.public(t)
	s.wantFailure(t, "not in os_signing_key")
}

func TestAnotherOriginIsAskedItself(t *testing.T) {
	s := newSite(t)
	s.wantKernel(t)
	s.release.Mirror += "/elsewhere"
	s.wantFailure(t, "404")
}

func TestADamagedCacheMendsItself(t *testing.T) {
	for name, tc := range map[string]struct {
		damage    func(path string) error
		downloads int
	}{
		"file deleted":    {os.Remove, 2},
		"file cut short":  {func(p string) error { return os.Truncate(p, 10) }, 2},
		"receipt deleted": {func(p string) error { return os.Remove(p + ".json") }, 1},
		"receipt torn":    {func(p string) error { return os.Truncate(p+".json", 10) }, 1},
		"file overwritten": {func(p string) error {
			return errors.Join(os.WriteFile(p, make([]byte, len(kernel)), 0o600), os.Chtimes(p, time.Time{}, time.Now().Add(time.Hour)))
		}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			must(t, tc.damage(s.wantKernel(t).Path))
			s.wantKernel(t)
			s.wantRequests(t, kernelPath, make([]string, tc.downloads)...)
		})
	}
}

func TestANewerCacheFormatIsRefused(t *testing.T) {
	s := newSite(t)
	must(t, os.WriteFile(s.wantKernel(t).Path+".json", []byte(`{"size":"large","format":2}`), 0o600))
	s.wantFailure(t, "format 2", "upgrade")
}

func TestAMissingVersionSaysSoAndHidesTheMirrorsPassword(t *testing.T) {
	s := newSite(t)
	s.release.Version = "9.9.9"
	s.release.Mirror = strings.Replace(s.URL, "://", "://user:canary@", 1)
	_, err := s.kernel(t)
	wantError(t, err, "Flatcar 9.9.9 for amd64 probably does not exist", "os_version")
	if !errors.Is(err, ErrNotFound) || strings.Contains(err.Error(), "canary") {
		t.Errorf("got %v, want ErrNotFound without the password", err)
	}
	s.wantRequests(t, "/amd64-usr/9.9.9/"+KernelFile+".sig", "")
}

func TestNamesCannotLeaveTheirDirectory(t *testing.T) {
	s := newSite(t)
	_, err := s.cache.OSFile(t.Context(), s.release, "../kernel")
	wantError(t, err, "not a valid file name")
	_, err = s.cache.Extension(t.Context(), Extension{Name: "a/b", Version: "1", Architecture: "amd64", Mirror: s.URL})
	wantError(t, err, "not a valid extension name")
	s.release.Version = ".."
	s.wantFailure(t, "not a valid Flatcar version")
	wantNothingKept(t, s.cache)
}
