package lock

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
	"github.com/liveboot/terraform-provider-liveboot/internal/wait"
)

const (
	// leaseDuration is how long a run that has died keeps others waiting.
	leaseDuration = 40 * time.Second
	renewEvery    = 8 * time.Second
)

var errLooking = errors.New("is looking at the cluster")

// Leases reads and writes the cluster's Lease.
type Leases interface {
	Lease(context.Context) (kube.Lease, error)
	PutLease(context.Context, kube.Lease) (kube.Lease, error)
}

// lease is held for as long as any operation of this run uses it.
type lease struct {
	holder string

	guard wait.Mutex
	// users maps each to whether it has been given a turn. The others are only looking.
	users map[*Place]bool
	// stopRenewing is nil while there are no users.
	stopRenewing context.CancelFunc
	// Another's lease lapses once we have watched one version of it for its whole
	// duration. So no two clocks need agree, and an outage of the API takes nothing from its holder.
	watched           string
	since, lastLooked time.Time
}

// use takes or renews the Lease for one more operation. It returns false if no API
// server is ready, and a *BusyError if another run has it.
func (l *lease) use(ctx context.Context, p *Place) (held bool, err error) {
	api, findErr := p.find(ctx)
	if err := l.guard.Lock(ctx); err != nil {
		return false, err
	}
	defer l.guard.Unlock()
	if findErr != nil {
		l.watched = ""
		return false, nil //nolint:nilerr // the rules say what may be done with no API
	}
	hasTurn, was := l.users[p]
	l.users[p] = hasTurn
	if err := l.write(ctx, api); err != nil {
		if !was {
			delete(l.users, p)
		}
		return false, err
	}
	if l.stopRenewing == nil {
		// It outlasts this operation, and so takes nothing of its context.
		ctx, l.stopRenewing = context.WithCancel(context.Background())
		go l.renew(ctx, p.find)
	}
	return true, nil
}

// announce names an operation's node in the Lease, now that it has a turn. If that fails, the next renewal will.
func (l *lease) announce(ctx context.Context, p *Place) {
	if l.guard.Lock(ctx) != nil {
		return
	}
	defer l.guard.Unlock()
	if hasTurn, uses := l.users[p]; uses && !hasTurn {
		l.users[p] = true
		l.rewrite(ctx, p)
	}
}

func (l *lease) rewrite(ctx context.Context, p *Place) {
	if api, err := wait.Look(ctx, p.find); err == nil {
		_ = l.write(ctx, api)
	}
}

// release gives the Lease up with its last user. If that fails, it lapses.
func (l *lease) release(ctx context.Context, p *Place) {
	ctx = context.WithoutCancel(ctx)
	_ = l.guard.Lock(ctx)
	defer l.guard.Unlock()
	if _, uses := l.users[p]; !uses {
		return
	}
	if delete(l.users, p); len(l.users) == 0 {
		l.stopRenewing()
		l.stopRenewing = nil
		l.rewrite(ctx, p)
	}
}

func (l *lease) renew(ctx context.Context, find func(context.Context) (Leases, error)) {
	for wait.Sleep(ctx, renewEvery); ctx.Err() == nil; wait.Sleep(ctx, renewEvery) {
		api, err := find(ctx)
		if err == nil && l.guard.Lock(ctx) == nil {
			if ctx.Err() == nil {
				_ = l.write(ctx, api)
			}
			l.guard.Unlock()
		}
	}
}

// write makes the Lease say who our users are, unless it is another's. The guard must be held.
func (l *lease) write(ctx context.Context, api Leases) error {
	current, err := wait.Look(ctx, api.Lease)
	if err != nil {
		l.watched = ""
		return err
	}
	if current.Holder != "" && current.Holder != l.holder && !l.hasLapsed(current) {
		if len(current.Nodes) == 0 {
			return fmt.Errorf("the run of %s %w", current.Holder, errLooking)
		}
		return &BusyError{Whom: fmt.Sprintf("the run of %s, which is working on %s", current.Holder, strings.Join(current.Nodes, ", ")), otherRun: true}
	}
	next := kube.Lease{Duration: leaseDuration, Version: current.Version}
	for user, hasTurn := range l.users {
		if next.Holder = l.holder; hasTurn {
			next.Nodes = append(next.Nodes, user.Name)
		}
	}
	slices.Sort(next.Nodes)
	_, err = wait.Look(ctx, func(ctx context.Context) (kube.Lease, error) { return api.PutLease(ctx, next) })
	return err
}

func (l *lease) hasLapsed(other kube.Lease) bool {
	if other.Version != l.watched || time.Since(l.lastLooked) > leaseDuration/2 {
		l.watched, l.since = other.Version, time.Now()
	}
	l.lastLooked = time.Now()
	return time.Since(l.since) > other.Duration
}
