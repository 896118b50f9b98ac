package netboot

import (
	"bytes"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/inventory"
)

// routes has no pattern that ends in a slash: those redirect, and UEFI HTTP
// boot does not follow redirects. A GET pattern takes HEAD too.
func (l *Listener) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", l.Health)
	mux.HandleFunc("GET /boot.ipxe", l.getChainScript)
	mux.HandleFunc("GET /ipxe", l.getMachineScript)
	mux.HandleFunc("GET /ignition", l.getIgnition)
	mux.HandleFunc("GET /loaders/{name}", l.getLoader)
	mux.HandleFunc("GET /loaders/{mac}/{name}", l.getLoader)
	mux.HandleFunc("GET /assets/{mac}/{version}/{name}", l.getOSImage)
	mux.HandleFunc("GET /assets/sha256/{sum}/{name}", l.getOffered)
	return mux
}

// Health answers 200 while the inventory can be read.
func (s *Server) Health(w http.ResponseWriter, r *http.Request) {
	if err := s.entries.Check(r.Context()); err != nil {
		s.unavailable(w, r, err)
		return
	}
	send(w, r, "text/plain", []byte("ok\n"))
}

func (l *Listener) getChainScript(w http.ResponseWriter, r *http.Request) {
	script, err := chainScript(localAddr(r))
	if err != nil {
		l.unavailable(w, r, err)
		return
	}
	send(w, r, "text/plain", script)
}

func (l *Listener) getMachineScript(w http.ResponseWriter, r *http.Request) {
	entry, ok := l.machine(w, r, r.URL.Query().Get("mac"))
	if !ok {
		return
	}
	script, err := machineScript(localAddr(r), entry)
	if err != nil {
		l.unavailable(w, r, err)
		return
	}
	l.fetched(r, entry, StageScript)
	send(w, r, "text/plain", script)
}

func (l *Listener) getIgnition(w http.ResponseWriter, r *http.Request) {
	if entry, ok := l.machine(w, r, r.URL.Query().Get("mac")); ok {
		l.fetched(r, entry, StageIgnition)
		if client, err := netip.ParseAddrPort(r.RemoteAddr); err == nil && r.Method == http.MethodGet {
			l.progress.update(entry.MAC, func(h *history) { h.Address = client.Addr().Unmap() })
		}
		send(w, r, "application/json", entry.Ignition)
	}
}

func (l *Listener) getLoader(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	content := l.loaders[name]
	if content == nil {
		http.NotFound(w, r)
		return
	}
	if mac := r.PathValue("mac"); mac != "" {
		entry, ok := l.machine(w, r, mac)
		if !ok {
			return
		}
		l.fetched(r, entry, StageLoader)
	}
	kind := "application/efi"
	if name == biosLoader.name {
		kind = "application/octet-stream"
	}
	send(w, r, kind, content)
}

// machine finds the entry for a request, or answers it. Ignition gives up at a
// 404 and retries a 5xx, so only a machine that is surely unknown gets a 404.
func (l *Listener) machine(w http.ResponseWriter, r *http.Request, mac string) (inventory.Entry, bool) {
	entry, err := l.lookup(r.Context(), mac)
	switch {
	case errors.Is(err, errNotMAC):
		http.Error(w, "mac must be a MAC address", http.StatusBadRequest)
	case errors.Is(err, inventory.ErrNotFound):
		l.log.InfoContext(r.Context(), "refused a machine with no entry", "mac", mac, "path", r.URL.Path, "client", r.RemoteAddr)
		http.Error(w, "this machine has no boot entry", http.StatusNotFound)
	case err != nil:
		l.unavailable(w, r, err)
	}
	return entry, err == nil
}

// fetched leaves HEAD out: firmware sends one before each GET.
func (l *Listener) fetched(r *http.Request, entry inventory.Entry, stage Stage) {
	if r.Method == http.MethodGet {
		l.reached(r.Context(), entry, stage)
	}
}

// unavailable keeps the cause from the client, who may be anyone.
func (s *Server) unavailable(w http.ResponseWriter, r *http.Request, err error) {
	s.log.ErrorContext(r.Context(), "cannot serve a request", "path", r.URL.Path, "client", r.RemoteAddr, "error", err)
	w.Header().Set("Retry-After", "5")
	http.Error(w, "the boot server has a fault; its log says more", http.StatusServiceUnavailable)
}

func send(w http.ResponseWriter, r *http.Request, contentType string, content []byte) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Cache-Control", "no-store")
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
}

// localAddr is the address that the client connected to. Unlike the Host
// header, it is not the client's text.
func localAddr(r *http.Request) netip.AddrPort {
	addr, _ := r.Context().Value(http.LocalAddrContextKey).(net.Addr)
	return addrPort(addr)
}
