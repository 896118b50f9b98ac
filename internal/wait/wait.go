// Package wait tries things again, and bounds how long that may take.
package wait

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

const (
	pollInterval = 500 * time.Millisecond
	// LookTimeout bounds one look at something that may be dead.
	LookTimeout = 8 * time.Second
	// GracePeriod is how long to wait for something that nobody is working on. It gives
	// Terraform time to start the work, and a cluster time to notice a dead node.
	GracePeriod = time.Minute
)

type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// Final marks an error that ends a wait at once. It keeps nil.
func Final(err error) error {
	if err == nil {
		return nil
	}
	return finalError{err}
}

// IsFinal reports whether Final has marked an error.
func IsFinal(err error) bool { return errors.As(err, new(finalError)) }

// Until calls try until it succeeds or fails for good. When ctx ends first, the
// error includes the last real failure, rather than that of the cut-off attempt.
func Until(ctx context.Context, try func() error) error {
	var last error
	for {
		err := try()
		final, isFinal := errors.AsType[finalError](err)
		switch {
		case err == nil:
			return nil
		case isFinal:
			return final.error
		case ctx.Err() == nil || last == nil:
			last = err
		}
		if Sleep(ctx, pollInterval); ctx.Err() != nil {
			return fmt.Errorf("%w: %w", context.Cause(ctx), last)
		}
	}
}

// Grace is Until, but gives up after GracePeriod.
func Grace(ctx context.Context, try func() error) error {
	return GraceWhile(ctx, func() bool { return false }, try)
}

// GraceWhile is Grace, with a period that begins anew for as long as others are at work.
func GraceWhile(ctx context.Context, othersAtWork func() bool, try func() error) error {
	since := time.Now()
	return Until(ctx, func() error {
		wereAtWork := othersAtWork()
		err := try()
		if wereAtWork || othersAtWork() {
			since = time.Now()
		}
		if time.Since(since) > GracePeriod {
			return Final(err)
		}
		return err
	})
}

// Look gives one look LookTimeout.
func Look[T any](ctx context.Context, look func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, LookTimeout)
	defer cancel()
	return look(ctx)
}

// Briefly is Look, for a call with no result.
func Briefly(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, LookTimeout)
	defer cancel()
	return call(ctx)
}

// Sleep ends early if ctx does.
func Sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// InBackground starts work, and returns what cancels it and waits for its end.
func InBackground(ctx context.Context, work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var group sync.WaitGroup
	group.Go(func() { work(ctx) })
	return func() {
		cancel()
		group.Wait()
	}
}

// Mutex is for a holder that does I/O, so that those who wait can give up.
type Mutex chan struct{}

// NewMutex returns one that is free.
func NewMutex() Mutex { return make(Mutex, 1) }

// Lock fails if ctx ends first.
func (m Mutex) Lock(ctx context.Context) error {
	select {
	case m <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Unlock follows a Lock that succeeded.
func (m Mutex) Unlock() { <-m }
