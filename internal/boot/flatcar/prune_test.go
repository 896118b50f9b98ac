package flatcar

import (
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"
)

func (s *site) version(version string) Release {
	r := s.release
	r.Version = version
	return r
}

func pathOf(version string) string { return strings.Replace(kernelPath, "1.2.3", version, 1) }

func backdate(t *testing.T, path string, age time.Duration) {
	t.Helper()
	must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-age)))
}

// usedAgo caches the kernel of a version.
func (s *site) usedAgo(t *testing.T, version string, age time.Duration) slot {
	t.Helper()
	s.put(pathOf(version), kernel)
	s.put(pathOf(version)+".sig", s.signer.sign(t, kernel, day))
	f, err := s.cache.OSFile(t.Context(), s.version(version), KernelFile)
	must(t, err)
	backdate(t, slot(f.Path).usePath(), age)
	return slot(f.Path)
}

func (s *site) wantAfterPruning(t *testing.T, inUse []Release, want ...string) {
	t.Helper()
	must(t, s.cache.Prune(t.Context(), inUse))
	var got []string
	for _, version := range []string{"1.0", "2.0", "3.0", "4.0"} {
		at := s.cache.slotOf(s.version(version).URL(KernelFile), KernelFile)
		if _, err := os.Stat(at.path()); err != nil {
			continue
		}
		if got = append(got, version); !slices.Contains(s.cache.slotsWith(receiptSuffix), at) {
			t.Errorf("%s has lost its receipt", version)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("the cache has %v, want %v", got, want)
	}
}

func TestOnlyWhatIsLongUnusedIsPruned(t *testing.T) {
	s := newSiteOn(t, httptest.NewTLSServer)
	s.release.CABundle = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}))
	s.usedAgo(t, "1.0", 400*day)
	s.usedAgo(t, "2.0", 31*day)
	s.usedAgo(t, "3.0", 29*day)
	s.usedAgo(t, "4.0", 0)
	s.wantAfterPruning(t, []Release{s.version("1.0")}, "1.0", "3.0", "4.0")
	// Its entry has only just gone.
	s.wantAfterPruning(t, nil, "1.0", "3.0", "4.0")

	f, err := s.cache.OSFile(t.Context(), s.version("2.0"), KernelFile)
	wantFile(t, f, err, kernel)
}

func TestTheVersionOfEachImageThatWasUsedLastIsKept(t *testing.T) {
	s, e := newBakery(t)
	extension, err := s.cache.Extension(t.Context(), e)
	must(t, err)
	backdate(t, slot(extension.Path).usePath(), 400*day)
	s.usedAgo(t, "1.0", 200*day)
	s.usedAgo(t, "2.0", 300*day)
	s.wantAfterPruning(t, nil, "1.0")
	wantFile(t, extension, nil, image)
}

func TestWhatTheOriginCannotGiveBackIsKept(t *testing.T) {
	s := newSite(t)
	s.usedAgo(t, "1.0", 400*day)
	s.usedAgo(t, "2.0", 0)
	s.fail(pathOf("1.0"), http.NotFound, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("Please log in")) })
	s.wantAfterPruning(t, nil, "1.0", "2.0")
	s.wantAfterPruning(t, nil, "1.0", "2.0")
	s.Close()
	s.wantAfterPruning(t, nil, "1.0", "2.0")
}

func TestAFileThatIsTakenUpDuringPruningIsKept(t *testing.T) {
	s := newSite(t)
	s.usedAgo(t, "1.0", 400*day)
	busy := flock.New(s.usedAgo(t, "2.0", 400*day).lockPath())
	s.usedAgo(t, "3.0", 0)
	must(t, busy.Lock())
	defer func() { must(t, busy.Unlock()) }()
	s.fail(pathOf("1.0"), func(w http.ResponseWriter, r *http.Request) {
		if _, err := s.cache.OSFile(t.Context(), s.version("1.0"), KernelFile); err != nil {
			t.Error(err)
		}
		s.ServeHTTP(w, r)
	})
	s.wantAfterPruning(t, nil, "1.0", "2.0", "3.0")
}

func TestFilesOfTheFirstReleaseGetTheirFullTime(t *testing.T) {
	s := newSite(t)
	old := s.usedAgo(t, "1.0", 0)
	s.usedAgo(t, "2.0", 0)
	must(t, os.Remove(old.usePath()))
	backdate(t, old.path(), 400*day)
	backdate(t, old.receiptPath(), 400*day)
	s.wantAfterPruning(t, nil, "1.0", "2.0")
	backdate(t, old.usePath(), 31*day)
	s.wantAfterPruning(t, nil, "2.0")
}

func TestAnAbandonedDownloadIsPruned(t *testing.T) {
	s := newSite(t)
	part := s.usedAgo(t, "1.0", 0).partPath()
	must(t, os.WriteFile(part, kernel[:10], 0o600))
	for _, age := range []time.Duration{29 * day, 31 * day} {
		backdate(t, part, age)
		s.wantAfterPruning(t, nil, "1.0")
		if _, err := os.Stat(part); errors.Is(err, os.ErrNotExist) != (age > keptFor) {
			t.Errorf("after %s: %v", age, err)
		}
	}
}
