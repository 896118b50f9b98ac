package wait

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// ErrTimeout is the cause of a context whose Clock has run out.
var ErrTimeout = errors.New("timed out")

// Clock is a timeout that can stand still.
type Clock struct {
	timer  *time.Timer
	due    time.Time
	cancel context.CancelCauseFunc
}

// StartClock returns a context that ends when the clock runs out.
func StartClock(ctx context.Context, limit time.Duration) (context.Context, *Clock) {
	ctx, cancel := context.WithCancelCause(ctx)
	expire := func() { cancel(fmt.Errorf("%w after %s", ErrTimeout, limit)) }
	return ctx, &Clock{timer: time.AfterFunc(limit, expire), due: time.Now().Add(limit), cancel: cancel}
}

// Pause stops the clock until resume is called. Pauses may be nested.
func (c *Clock) Pause() (resume func()) {
	if !c.timer.Stop() {
		return func() {}
	}
	left := time.Until(c.due)
	return func() {
		c.due = time.Now().Add(left)
		c.timer.Reset(left)
	}
}

// Stop ends the context.
func (c *Clock) Stop() {
	c.timer.Stop()
	c.cancel(nil)
}
