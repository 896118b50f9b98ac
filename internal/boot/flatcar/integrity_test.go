package flatcar

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// rot changes one byte of a file, and neither its size nor its time.
func rot(t *testing.T, path string) {
	t.Helper()
	info, err := os.Stat(path)
	must(t, err)
	content, err := os.ReadFile(path)
	must(t, err)
	content[len(content)/2] ^= 1
	must(t, os.WriteFile(path, content, 0o600))
	must(t, os.Chtimes(path, time.Time{}, info.ModTime()))
}

// restart gives the site another process's cache, in dir, and returns its log.
func (s *site) restart(dir string) *bytes.Buffer {
	var log bytes.Buffer
	old := s.cache
	s.cache = NewCache(dir, slog.New(slog.NewTextHandler(&log, nil)))
	s.cache.limits, s.cache.key = old.limits, old.key
	return &log
}

func TestACopiedCacheServesWithItsOriginGone(t *testing.T) {
	s, e := newBakery(t)
	first := s.wantKernel(t)
	_, err := s.cache.Extension(t.Context(), e)
	must(t, err)
	s.Close()

	copied := t.TempDir()
	must(t, os.CopyFS(copied, os.DirFS(s.cache.dir)))
	must(t, os.Chtimes(strings.Replace(first.Path, s.cache.dir, copied, 1), time.Time{}, time.Now().Add(time.Hour)))
	s.restart(copied)
	s.wantKernel(t)
	f, err := s.cache.Extension(t.Context(), e)
	wantFile(t, f, err, image)
	if sum, err := s.cache.Checksum(t.Context(), e); sum != f.SHA256 {
		t.Errorf("Checksum = %q, %v", sum, err)
	}
}

func TestAReceiptOfTheFirstReleaseOpens(t *testing.T) {
	s, e := newBakery(t)
	must(t, os.CopyFS(filepath.Dir(s.cache.slotOf(e.URL(), imageName).path()), os.DirFS("testdata/format1")))
	f, err := s.cache.Extension(t.Context(), e)
	wantFile(t, f, err, image)
	s.wantRequests(t, sumsPath)
}

func TestMachinesThatBootTogetherShareOneReading(t *testing.T) {
	s, large := newSite(t), bytes.Repeat([]byte("x"), 2<<20)
	s.put(kernelPath, large)
	s.put(kernelPath+".sig", s.signer.sign(t, large, day))
	f, err := s.kernel(t)
	must(t, err)
	r, err := slot(f.Path).receipt()
	must(t, err)
	synctest.Test(t, func(t *testing.T) {
		check := NewCache(s.cache.dir, nil).check
		must(t, check(t.Context(), slot(f.Path), r))
		// Only reading the file could reveal this.
		rot(t, f.Path)
		must(t, check(t.Context(), slot(f.Path), r))
		time.Sleep(2 * verdictLifePerMiB)
		wantError(t, check(t.Context(), slot(f.Path), r), "not what was verified")
	})
}

func TestRotIsFoundFetchedAgainAndReported(t *testing.T) {
	for name, restarts := range map[string]bool{"while the server runs": false, "while it is stopped": true} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			log := s.restart(s.cache.dir)
			if rot(t, s.wantKernel(t).Path); restarts {
				log = s.restart(s.cache.dir)
			}
			s.wantKernel(t)
			s.wantKernel(t)
			s.wantRequests(t, kernelPath, "", "")
			if strings.Count(log.String(), "a cached file is damaged") != 1 || s.cache.Damaged() != 1 {
				t.Errorf("the log is:\n%s", log)
			}
		})
	}
}

func TestRotIsNotServedWithTheOriginGoneAndAGoodCopyMendsIt(t *testing.T) {
	s := newSite(t)
	path := s.wantKernel(t).Path
	s.Close()
	rot(t, path)
	s.wantFailure(t, path, "is damaged")
	must(t, os.WriteFile(path, kernel, 0o600))
	s.wantKernel(t)
}
