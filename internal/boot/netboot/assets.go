package netboot

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/flatcar"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/inventory"
)

// Source gives a verified file. It is asked at each request, as a file may rot or be pruned.
type Source func(context.Context) (flatcar.File, error)

// Offer serves the file with this SHA-256, and returns the URL at which the node
// with this address can fetch it for as long as the listener is open.
func (l *Listener) Offer(ctx context.Context, source Source, sum, name, nodeAddress string) (string, error) {
	self := l.config.Address
	if !self.IsValid() {
		var err error
		if self, err = facing(ctx, nodeAddress); err != nil {
			return "", err
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.offered[sum] = source
	return baseURL(netip.AddrPortFrom(self, l.ports.HTTP)) + "/assets/sha256/" + sum + "/" + url.PathEscape(name), nil
}

func (l handlers) getOffered(w http.ResponseWriter, r *http.Request) {
	l.mu.Lock()
	source, ok := l.offered[r.PathValue("sum")]
	l.mu.Unlock()
	if !ok {
		http.NotFound(w, r)
		return
	}
	file, err := source(l.lifetime)
	if err != nil {
		l.unavailable(w, r, err)
		return
	}
	if file.SHA256 != r.PathValue("sum") {
		http.NotFound(w, r)
		return
	}
	content, err := openImage(file)
	if err != nil {
		l.unavailable(w, r, err)
		return
	}
	defer content.Close()
	sendImage(w, r, file, content)
}

// getOSImage has the version in its path so that an entry published in the
// middle of a boot cannot pair one release's kernel with another's initrd.
func (l handlers) getOSImage(w http.ResponseWriter, r *http.Request) {
	entry, ok := l.machine(w, r, r.PathValue("mac"))
	if !ok {
		return
	}
	name := r.PathValue("name")
	if name == configInitrd {
		l.sendConfigInitrd(w, r, entry)
		return
	}
	if name != flatcar.KernelFile && name != flatcar.InitrdFile || r.PathValue("version") != entry.Release.Version {
		http.NotFound(w, r)
		return
	}
	stage := StageKernel
	if name == flatcar.InitrdFile {
		stage = StageInitrd
	}
	file, content, err := l.openOSImage(entry.Release, name)
	if err != nil {
		l.progress.failed(entry.MAC, stage, "the boot server could not serve "+name, err)
		l.unavailable(w, r, err)
		return
	}
	defer content.Close()
	l.fetched(r, entry, stage)
	defer l.progress.downloading(entry.MAC)()
	sendImage(w, r, file, content)
}

// getSharedImage serves an entry's kernel or initrd where Matchbox has it. That
// path names no architecture, so amd64 wins where entries have both.
func (l handlers) getSharedImage(w http.ResponseWriter, r *http.Request) {
	entries, err := l.entries.List(r.Context())
	if err != nil {
		l.unavailable(w, r, err)
		return
	}
	name := r.PathValue("name")
	entries = slices.DeleteFunc(entries, func(e inventory.Summary) bool { return e.OSVersion != r.PathValue("version") })
	if name != flatcar.KernelFile && name != flatcar.InitrdFile || len(entries) == 0 {
		http.NotFound(w, r)
		return
	}
	first := slices.MinFunc(entries, func(a, b inventory.Summary) int {
		return cmp.Or(cmp.Compare(a.Architecture, b.Architecture), cmp.Compare(a.MAC, b.MAC))
	})
	entry, ok := l.machine(w, r, string(first.MAC))
	if !ok {
		return
	}
	file, content, err := l.openOSImage(entry.Release, name)
	if err != nil {
		l.unavailable(w, r, err)
		return
	}
	defer content.Close()
	sendImage(w, r, file, content)
}

// openOSImage takes no request's context. If the cache has lost the image, the
// download must outlast an impatient client, or no later boot would find it either.
func (l *Listener) openOSImage(release flatcar.Release, name string) (flatcar.File, *os.File, error) {
	file, err := l.images.OSFile(l.lifetime, release, name)
	if err != nil {
		return file, nil, err
	}
	content, err := openImage(file)
	return file, content, err
}

func openImage(file flatcar.File) (*os.File, error) {
	info, err := os.Stat(file.Path)
	if err != nil {
		return nil, err
	}
	if info.Size() != file.Size {
		return nil, fmt.Errorf("%s has %d bytes, but had %d when it was verified", file.Path, info.Size(), file.Size)
	}
	return os.Open(file.Path)
}

// sendImage must get a ResponseWriter with ReadFrom and a bare *os.File, or
// the copy is no longer done by sendfile.
func sendImage(w http.ResponseWriter, r *http.Request, file flatcar.File, content *os.File) {
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("ETag", `"`+file.SHA256+`"`)
	http.ServeContent(w, r, "", time.Time{}, content)
}
