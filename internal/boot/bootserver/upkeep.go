package bootserver

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/flatcar"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/inventory"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
	"github.com/liveboot/terraform-provider-liveboot/internal/wait"
)

const upkeepInterval = 24 * time.Hour

// startUpkeep looks after the cache now and every day, until stop returns.
func (l *local) startUpkeep(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	done := make(chan struct{})
	go func() {
		defer close(done)
		for ; ctx.Err() == nil; wait.Sleep(ctx, upkeepInterval) {
			prune(ctx, l.Store, l.cache, l.log)
			if l.scrubs {
				l.scrub(ctx)
			}
		}
	}()
	return func() { cancel(); <-done }
}

// prune removes nothing while it cannot tell what every entry needs.
func prune(ctx context.Context, entries *inventory.Store, cache *flatcar.Cache, log *slog.Logger) {
	releases, err := entries.Releases(ctx)
	if err == nil {
		err = cache.Prune(ctx, releases)
	}
	if err != nil && !errors.Is(err, context.Canceled) {
		log.WarnContext(ctx, "cannot prune the cache", "error", err)
	}
}

// scrub finds rot before a machine needs the image, by when the origin may be away.
func (l *local) scrub(ctx context.Context) {
	releases, _ := l.Releases(ctx) // prune has logged it, and the sound entries are there
	for _, r := range releases {
		if err := l.cache.Scrub(ctx, r); err != nil && ctx.Err() == nil {
			l.log.ErrorContext(ctx, "an image that machines boot cannot be served", "os_version", r.Version, "error", err)
		}
	}
}

// noteLastUse is for an entry that is about to go. Its release has been in use until now.
func (l *local) noteLastUse(ctx context.Context, mac spec.MAC) {
	if old, err := l.Lookup(ctx, mac); err == nil {
		l.cache.NoteUse(old.Release)
	}
}
