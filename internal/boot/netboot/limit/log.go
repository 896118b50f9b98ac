package limit

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

const (
	logWindow = time.Minute
	logBurst  = 10
)

// Log returns a logger for what a client can cause at will. Of each message,
// ten a minute keep their level, and the rest become debug records.
func Log(log *slog.Logger) *slog.Logger {
	return slog.New(throttle{log.Handler(), &tally{}})
}

type throttle struct {
	slog.Handler
	tally *tally
}

func (t throttle) Handle(ctx context.Context, r slog.Record) error {
	if r.Level > slog.LevelDebug && t.tally.add(r.Message) > logBurst {
		if r.Level = slog.LevelDebug; !t.Enabled(ctx, r.Level) {
			return nil
		}
	}
	return t.Handler.Handle(ctx, r)
}

func (t throttle) WithAttrs(attrs []slog.Attr) slog.Handler {
	return throttle{t.Handler.WithAttrs(attrs), t.tally}
}

func (t throttle) WithGroup(name string) slog.Handler {
	return throttle{t.Handler.WithGroup(name), t.tally}
}

// tally stays small because messages are constants.
type tally struct {
	mu     sync.Mutex
	since  time.Time
	counts map[string]int
}

func (t *tally) add(message string) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Since(t.since) >= logWindow {
		t.since, t.counts = time.Now(), map[string]int{}
	}
	t.counts[message]++
	return t.counts[message]
}
