package wait

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

var errTry = errors.New("the real failure")

func TestTheClockStandsStillWhileAJobWaitsForOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		ctx, clock := StartClock(t.Context(), time.Minute)
		defer clock.Stop()
		time.Sleep(20 * time.Second)
		resume := clock.Pause()
		time.Sleep(time.Hour)
		resume()
		<-ctx.Done()
		if got := time.Since(start); got != time.Hour+time.Minute {
			t.Errorf("it ran out after %s", got)
		}
	})
}

func TestATimeoutKeepsTheLastRealFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, clock := StartClock(t.Context(), time.Minute)
		defer clock.Stop()
		tries := 0
		err := Until(ctx, func() error {
			if tries++; tries == 1 {
				return errTry
			}
			<-ctx.Done()
			return ctx.Err()
		})
		if !errors.Is(err, ErrTimeout) || !errors.Is(err, errTry) {
			t.Errorf("got %v", err)
		}
	})
}

func TestTheGraceBeginsWhenOthersHaveFinished(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		err := GraceWhile(t.Context(), func() bool { return time.Since(start) <= time.Hour }, func() error { return errTry })
		if got := time.Since(start); !errors.Is(err, errTry) || got != time.Hour+GracePeriod+pollInterval {
			t.Errorf("got %v after %s", err, got)
		}
	})
}
