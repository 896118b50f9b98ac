package netboot

import (
	"errors"
	"net/http"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/inventory"
)

// Health answers 200 while every entry can be served and a new one stored. It
// names the kind of a fault, and leaves the details to the log.
func (s *Server) Health(w http.ResponseWriter, r *http.Request) {
	err := s.entries.Health(r.Context())
	if err == nil {
		send(w, r, "text/plain", []byte("ok\n"))
		return
	}
	fault := "the inventory cannot be read"
	if known, ok := errors.AsType[inventory.Fault](err); ok {
		fault = known.Error()
	}
	s.noisy.ErrorContext(r.Context(), "the health check failed", "error", err)
	http.Error(w, fault, http.StatusServiceUnavailable)
}
