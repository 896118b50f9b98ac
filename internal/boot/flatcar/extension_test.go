package flatcar

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"testing"
)

const (
	imageName = "kubernetes-v1.34.3-x86-64.raw"
	sumsPath  = "/kubernetes/SHA256SUMS"
)

var image = []byte("squashfs")

func newBakery(t *testing.T) (*site, Extension) {
	s := newSite(t)
	s.put("/"+imageName, image)
	s.put(sumsPath, fmt.Appendf(nil, "%x  old-%s\n\n%X *%s\r\n", sha256.Sum256(nil), imageName, sha256.Sum256(image), imageName))
	return s, Extension{Name: "kubernetes", Version: "1.34.3", Architecture: "amd64", Mirror: s.URL + "/"}
}

func TestAnExtensionIsFetchedOnceAndThroughARedirect(t *testing.T) {
	s, e := newBakery(t)
	s.put("/releases/image", image)
	s.fail("/"+imageName, http.RedirectHandler("/releases/image", http.StatusFound).ServeHTTP)
	for range 2 {
		f, err := s.cache.Extension(t.Context(), e)
		wantFile(t, f, err, image)
		if sum, err := s.cache.Checksum(t.Context(), e); err != nil || sum != f.SHA256 {
			t.Errorf("Checksum = %q, %v; want %q", sum, err, f.SHA256)
		}
	}
	s.wantRequests(t, "/releases/image", "")
	s.wantRequests(t, sumsPath, "")
}

func TestChecksumDoesNotFetchTheImage(t *testing.T) {
	s, e := newBakery(t)
	if sum, err := s.cache.Checksum(t.Context(), e); err != nil || sum != fmt.Sprintf("%x", sha256.Sum256(image)) {
		t.Errorf("Checksum = %q, %v", sum, err)
	}
	s.wantRequests(t, "/"+imageName)
}

func TestAnExtensionWithTheWrongChecksumLeavesNothing(t *testing.T) {
	s, e := newBakery(t)
	s.put("/"+imageName, []byte("something else"))
	_, err := s.cache.Extension(t.Context(), e)
	wantError(t, err, "SHA256SUMS lists", "discarded")
	wantNothingKept(t, s.cache)
}

func TestAnUnlistedExtensionProbablyDoesNotExist(t *testing.T) {
	s, patch := newBakery(t)
	name := patch
	patch.Version, name.Name = "1.34.30", "other"
	for _, e := range []Extension{patch, name} {
		_, err := s.cache.Extension(t.Context(), e)
		wantError(t, err, "probably does not exist")
		if !errors.Is(err, ErrNotFound) {
			t.Errorf("got %v, want ErrNotFound", err)
		}
	}
}

func TestAVersionIsFoundWithOrWithoutItsV(t *testing.T) {
	s, e := newBakery(t)
	e.Name = "tool"
	s.put("/tool/SHA256SUMS", fmt.Appendf(nil, "%[1]x  tool-v1.0-x86-64.raw\n%[1]x  tool-2.0-x86-64.raw\n", sha256.Sum256(image)))
	for version, name := range map[string]string{"1.0": "tool-v1.0-x86-64.raw", "2.0": "tool-2.0-x86-64.raw"} {
		s.put("/"+name, image)
		e.Version = version
		located, err := s.cache.Locate(t.Context(), e)
		if err != nil || located.FileName() != name {
			t.Fatalf("got %s, %v; want %s", located.FileName(), err, name)
		}
		f, err := s.cache.Extension(t.Context(), located)
		wantFile(t, f, err, image)
	}

	e.Version = "3.0"
	if _, err := s.cache.Locate(t.Context(), e); !errors.Is(err, ErrNotFound) {
		t.Errorf("an unlisted version gave %v", err)
	}
	s.Close()
	e.Version = "2.0"
	if located, err := s.cache.Locate(t.Context(), e); err != nil || located.FileName() != "tool-2.0-x86-64.raw" {
		t.Errorf("with the origin down, got %s, %v", located.FileName(), err)
	}
}
