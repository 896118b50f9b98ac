// Package netboot takes a machine from its firmware to its Ignition config:
// proxyDHCP names an iPXE loader, TFTP or HTTP delivers it, and HTTP serves
// the script, the OS images and the config.
package netboot

import (
	"context"
	"errors"
	"log/slog"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/flatcar"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/inventory"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/netboot/limit"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// Images gives the verified files of an OS release, without the network if it
// has them already.
type Images interface {
	OSFile(ctx context.Context, release flatcar.Release, file string) (flatcar.File, error)
}

// Server boots the machines of an inventory, once it listens.
type Server struct {
	entries *inventory.Store
	images  Images
	log     *slog.Logger
	// noisy is for what anyone on the network can cause.
	noisy     *slog.Logger
	metrics   *Metrics
	progress  tracker
	strangers strangers
}

// New returns a server. It does no I/O.
func New(entries *inventory.Store, images Images, log *slog.Logger) *Server {
	s := &Server{entries: entries, images: images, log: log, noisy: limit.Log(log)}
	s.metrics = newMetrics(s)
	return s
}

// Metrics returns the server's figures.
func (s *Server) Metrics() *Metrics { return s.metrics }

// Progress takes the MAC of a machine's entry, whichever port it booted from.
func (s *Server) Progress(mac spec.MAC) Progress { return s.progress.get(mac).Progress }

// Note adds a step of an apply to the timeline of the entry with this MAC.
func (s *Server) Note(mac spec.MAC, step string) { s.progress.note(mac, step) }

// NoteWithdrawn is Note for a machine that has no entry. It does nothing unless
// the entry was withdrawn in the course of this apply.
func (s *Server) NoteWithdrawn(mac spec.MAC, step string) {
	switch {
	case s.progress.get(mac).withdrawn == nil:
	case step == NoteDone:
		s.progress.forget(mac)
	default:
		s.progress.note(mac, step)
	}
}

// Withdrawn says that an entry has gone.
func (s *Server) Withdrawn(e inventory.Entry) {
	s.progress.withdraw(inventory.Summary{MAC: e.MAC, Name: e.Name, OSVersion: e.Release.Version})
}

// Forget resets a machine's progress.
func (s *Server) Forget(mac spec.MAC) { s.progress.forget(mac) }

var errNotMAC = errors.New("not a MAC address")

func (s *Server) lookup(ctx context.Context, text, protocol string) (inventory.Held, error) {
	mac, err := spec.ParseMAC(text)
	if err != nil {
		return inventory.Held{}, errNotMAC
	}
	entry, err := s.entries.Lookup(ctx, mac)
	if errors.Is(err, inventory.ErrNotFound) {
		s.turnAway(ctx, mac, protocol)
	}
	return entry, err
}

func (s *Server) reached(ctx context.Context, e inventory.Held, stage Stage) {
	s.progress.reached(e.MAC, stage)
	s.metrics.stages[stage].Inc()
	s.log.LogAttrs(ctx, slog.LevelInfo, "served a boot stage", slog.String("node", e.Name), slog.String("mac", string(e.MAC)), slog.String("stage", stage.String()))
	if p := s.progress.get(e.MAC); p.Looping() {
		s.log.WarnContext(ctx, "boot loop", "node", e.Name, "mac", e.MAC, "detail", p.Explain())
	}
}
