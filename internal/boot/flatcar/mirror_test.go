package flatcar

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

const (
	kernelPath = "/amd64-usr/1.2.3/" + KernelFile
	keyPath    = "/Flatcar_Image_Signing_Key.asc"
	day        = 24 * time.Hour
)

var kernel = bytes.Repeat([]byte("kernel\r\n"), 10_000)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("got no error, want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error %q lacks %q", err, part)
		}
	}
}

func wantFile(t *testing.T, f File, err error, content []byte) {
	t.Helper()
	must(t, err)
	got, err := os.ReadFile(f.Path)
	must(t, err)
	if !bytes.Equal(got, content) || f.Size != int64(len(content)) || f.SHA256 != fmt.Sprintf("%x", sha256.Sum256(content)) {
		t.Errorf("%+v, with %d bytes on disk, is not the published file", f, len(got))
	}
}

func wantNothingKept(t *testing.T, c *Cache) {
	t.Helper()
	must(t, filepath.WalkDir(c.dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() && !strings.HasSuffix(path, ".lock") {
			t.Errorf("%s was left behind", path)
		}
		return err
	}))
}

func ago(d time.Duration) *packet.Config {
	return &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA, Time: func() time.Time { return time.Now().Add(-d) }}
}

// signer is shaped as Flatcar's key is: a lasting primary, and a subkey that signs.
type signer struct{ *openpgp.Entity }

// newSigner makes a key of 100 days ago. A lifetime of 0 never ends.
func newSigner(t *testing.T, subkeyLifetime time.Duration) signer {
	t.Helper()
	config := ago(100 * day)
	e, err := openpgp.NewEntity("Test", "", "test@example.com", config)
	must(t, err)
	config.KeyLifetimeSecs = uint32(subkeyLifetime.Seconds())
	must(t, e.AddSigningSubkey(config))
	return signer{e}
}

func (s signer) subkey() *openpgp.Subkey { return &s.Subkeys[len(s.Subkeys)-1] }

func (s signer) public(t *testing.T) string {
	t.Helper()
	var raw bytes.Buffer
	must(t, s.Serialize(&raw))
	return armoured(t, openpgp.PublicKeyType, raw.Bytes())
}

// sign uses the newest subkey, even if it had expired by then.
func (s signer) sign(t *testing.T, content []byte, age time.Duration) []byte {
	t.Helper()
	key, config := s.subkey().PrivateKey, ago(age)
	sig := &packet.Signature{
		Version: 4, SigType: packet.SigTypeBinary, PubKeyAlgo: key.PubKeyAlgo,
		Hash: config.Hash(), CreationTime: config.Now(), IssuerKeyId: &key.KeyId,
	}
	hash, err := sig.PrepareSign(config)
	must(t, err)
	hash.Write(content)
	must(t, sig.Sign(hash, key, config))
	var out bytes.Buffer
	must(t, sig.Serialize(&out))
	return out.Bytes()
}

func armoured(t *testing.T, kind string, raw []byte) string {
	t.Helper()
	var out strings.Builder
	w, err := armor.Encode(&out, kind, nil)
	must(t, err)
	_, err = w.Write(raw)
	must(t, err)
	must(t, w.Close())
	return out.String() + "\n"
}

// mirror serves files with ranges, and plays queued faults in their place.
type mirror struct {
	*httptest.Server
	mu     sync.Mutex
	files  map[string][]byte
	faults map[string][]http.HandlerFunc
	ranges map[string][]string
}

func newMirror(t *testing.T, start func(http.Handler) *httptest.Server) *mirror {
	m := &mirror{files: map[string][]byte{}, faults: map[string][]http.HandlerFunc{}, ranges: map[string][]string{}}
	m.Server = start(m)
	t.Cleanup(m.Close)
	return m
}

func (m *mirror) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	path := r.URL.Path
	m.ranges[path] = append(m.ranges[path], r.Header.Get("Range"))
	content, found := m.files[path]
	faults := m.faults[path]
	if len(faults) > 0 {
		m.faults[path] = faults[1:]
	}
	m.mu.Unlock()
	switch {
	case len(faults) > 0:
		faults[0](w, r)
	case found:
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	default:
		http.NotFound(w, r)
	}
}

func (m *mirror) put(path string, content []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.files[path] = content
}

func (m *mirror) fail(path string, faults ...http.HandlerFunc) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.faults[path] = faults
}

// wantRequests takes the Range header of each request expected for a path.
func (m *mirror) wantRequests(t *testing.T, path string, want ...string) {
	t.Helper()
	m.mu.Lock()
	defer m.mu.Unlock()
	if got := m.ranges[path]; !slices.Equal(got, want) {
		t.Errorf("%s was requested with the ranges %q, want %q", path, got, want)
	}
}

// site is a mirror with a signed kernel, and a cache that knows no other server.
type site struct {
	*mirror
	signer  signer
	release Release
	cache   *Cache
}

func newSite(t *testing.T) *site { return newSiteOn(t, httptest.NewServer) }

func newSiteOn(t *testing.T, start func(http.Handler) *httptest.Server) *site {
	t.Helper()
	s := &site{mirror: newMirror(t, start), signer: newSigner(t, 0), cache: NewCache(t.TempDir(), nil)}
	s.put(kernelPath, kernel)
	s.put(kernelPath+".sig", s.signer.sign(t, kernel, day))
	s.release = Release{Channel: "stable", Version: "1.2.3", Architecture: "amd64", Mirror: s.URL, SigningKey: s.signer.public(t)}
	s.cache.limits.backoff = time.Millisecond
	s.cache.key = publishedKey{url: s.URL + "/upstream" + keyPath, fingerprint: fmt.Sprintf("%X", s.signer.PrimaryKey.Fingerprint)}
	return s
}

func (s *site) kernel(t *testing.T) (File, error) {
	return s.cache.OSFile(t.Context(), s.release, KernelFile)
}

func (s *site) wantKernel(t *testing.T) File {
	t.Helper()
	f, err := s.kernel(t)
	wantFile(t, f, err, kernel)
	return f
}

func (s *site) wantFailure(t *testing.T, parts ...string) {
	t.Helper()
	_, err := s.kernel(t)
	wantError(t, err, parts...)
}
