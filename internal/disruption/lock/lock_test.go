package lock

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/disruption"
	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// store is an API server's Lease.
type store struct {
	mu    sync.Mutex
	lease kube.Lease
	down  bool
	// refusal fails every write.
	refusal error
}

func (s *store) find(context.Context) (Leases, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.down {
		return nil, errors.New("no API server is ready")
	}
	return s, nil
}

func (s *store) setDown(down bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.down = down
}

func (s *store) Lease(context.Context) (kube.Lease, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lease, nil
}

func (s *store) PutLease(_ context.Context, l kube.Lease) (kube.Lease, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.refusal != nil {
		return l, s.refusal
	}
	if l.Version != s.lease.Version {
		return l, kube.ErrConflict
	}
	l.Version += "+"
	s.lease = l
	return l, nil
}

func disrupt(_ context.Context, s Standing) (disruption.Activity, error) {
	if !s.Leased {
		return 0, Patient(errors.New("there is no API"))
	}
	return disruption.Disrupting, nil
}

func take(t *testing.T, ticket Ticket, judge Judge) {
	t.Helper()
	if err := ticket.Take(t.Context(), judge, func(*BusyError) {}); err != nil {
		t.Error(err)
	}
}

func TestAHolderKeepsItsTurnWhileItLooksAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, l := new(store), New("a")
		first := l.Enter(Work{Name: "c1", Role: spec.Controller}, s.find)
		second := l.Enter(Work{Name: "c2", Role: spec.Controller}, s.find)
		take(t, first, disrupt)
		tries := 0
		take(t, first, func(ctx context.Context, standing Standing) (disruption.Activity, error) {
			if second.Objection(disruption.Disrupting) == nil || !slices.Equal(s.lease.Nodes, []string{"c1"}) {
				t.Errorf("the turn is free, and the lease is %+v", s.lease)
			}
			if tries++; tries < 3 {
				return 0, errors.New("not yet")
			}
			return disruption.Repairing, nil
		})
		if first.Activity() != disruption.Disrupting {
			t.Error("the turn was given up")
		}
		if first.Leave(t.Context(), false); s.lease.Holder != "" {
			t.Errorf("the lease is %+v", s.lease)
		}
	})
}

func TestALeaseLapsesOnlyWhileItIsWatched(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &store{lease: kube.Lease{Holder: "dead", Nodes: []string{"c1"}, Duration: leaseDuration, Version: "1"}}
		// Its holder could not have renewed it during an outage.
		time.AfterFunc(30*time.Second, func() { s.setDown(true) })
		time.AfterFunc(5*time.Minute, func() { s.setDown(false) })
		began, ticket := time.Now(), New("b").Enter(Work{Name: "c2"}, s.find)
		defer ticket.Leave(t.Context(), false)
		take(t, ticket, disrupt)
		if waited := time.Since(began) - 5*time.Minute; waited < leaseDuration || waited > leaseDuration+10*time.Second {
			t.Errorf("it was taken %s after the outage", waited)
		}
	})
}

func TestTwoRunsThatOnlyObjectBothEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, objection := new(store), errors.New("etcd cannot spare it")
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
		defer cancel()
		var runs sync.WaitGroup
		for _, holder := range []string{"a", "b"} {
			runs.Go(func() {
				err := New(holder).Enter(Work{Name: "c1"}, s.find).Take(ctx, func(context.Context, Standing) (disruption.Activity, error) {
					time.Sleep(5 * time.Second)
					return 0, objection
				}, func(*BusyError) {})
				if !errors.Is(err, objection) || ctx.Err() != nil {
					t.Errorf("run %s gave %v", holder, err)
				}
			})
			time.Sleep(time.Second)
		}
		runs.Wait()
	})
}

func TestALookIsRepeatedIfATurnCameAndWentDuringIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, l := new(store), New("a")
		ticket, looks := l.Enter(Work{Name: "w1", Role: spec.Worker}, s.find), 0
		defer ticket.Leave(t.Context(), false)
		take(t, ticket, func(ctx context.Context, standing Standing) (disruption.Activity, error) {
			if looks++; looks == 1 {
				other := l.Enter(Work{Name: "w2", Role: spec.Worker}, s.find)
				take(t, other, disrupt)
				other.Leave(ctx, false)
			}
			return disrupt(ctx, standing)
		})
		if looks != 2 {
			t.Errorf("there were %d looks", looks)
		}
	})
}

func TestForcePassesTheLockOnlyIfEtcdIsFull(t *testing.T) {
	for refusal, passes := range map[error]bool{kube.ErrFull: true, context.DeadlineExceeded: false} {
		synctest.Test(t, func(t *testing.T) {
			s := &store{refusal: refusal}
			ticket := New("a").Enter(Work{Name: "w1", Role: spec.Worker, Removes: true, Forced: true}, s.find)
			if err := ticket.Take(t.Context(), disrupt, func(*BusyError) {}); (err == nil) != passes {
				t.Errorf("with %q: %v", refusal, err)
			}
		})
	}
}

// A judge that sees an objection does not claim the one blind reset, so its verdict must not stand.
func TestABlindResetIsJudgedAgainIfItsObjectionEndedDuringTheLook(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, api := New("run"), &store{down: true}
		ticket, other := l.Enter(Work{Name: "c1", Role: spec.Controller}, api.find), l.Enter(Work{Name: "c2", Role: spec.Controller}, api.find)
		var objection error
		take(t, ticket, func(context.Context, Standing) (disruption.Activity, error) {
			objection = ticket.Objection(disruption.ResettingBlind)
			other.Advance(disruption.Arriving, disruption.Waiting)
			return disruption.ResettingBlind, nil
		})
		if objection != nil {
			t.Errorf("it was admitted by a look that saw: %v", objection)
		}
	})
}
