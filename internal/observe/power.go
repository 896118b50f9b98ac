package observe

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/access"
	"github.com/liveboot/terraform-provider-liveboot/internal/bmc"
	"github.com/liveboot/terraform-provider-liveboot/internal/evidence"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
	"github.com/liveboot/terraform-provider-liveboot/internal/wait"
)

// signOfLife is time for a BMC to take one of two attempts to connect, or of five packets.
const signOfLife = 2500 * time.Millisecond

// powerQuestion is put to a node's BMC once at most.
type powerQuestion struct {
	// bmc gives nil if the node has none, or none that may be asked. A node that answers never needs it.
	bmc      func() access.BMC
	ask      func()
	cancel   context.CancelFunc
	answered chan struct{}
	power    evidence.Fact[bmc.Info]
}

// askPower does no I/O.
func (ob *Observer) askPower(ctx context.Context, n spec.Managed) *powerQuestion {
	ctx, cancel := context.WithCancel(ctx)
	q := &powerQuestion{cancel: cancel, answered: make(chan struct{})}
	q.bmc = sync.OnceValue(func() access.BMC {
		if n.BMC == nil || n.IsForeign() {
			return nil
		}
		b, _ := ob.Network.BMC(*n.BMC) // the plan reports a missing login
		return b
	})
	q.ask = sync.OnceFunc(func() {
		go func() {
			defer close(q.answered)
			if ctx.Err() == nil && q.bmc() != nil {
				q.power = evidence.Of(wait.Look(ctx, q.bmc().Check))
			}
		}()
	})
	return q
}

// answer spares a refresh the whole wait for a BMC that is as dead as its machine. A slow one still gets all its time.
func (q *powerQuestion) answer(ctx context.Context) evidence.Fact[bmc.Info] {
	if q.ask(); q.bmc() != nil {
		defer wait.InBackground(ctx, func(ctx context.Context) {
			ctx, cancel := context.WithTimeout(ctx, signOfLife)
			defer cancel()
			if q.bmc().Probe(ctx) != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
				q.cancel()
			}
		})()
	}
	<-q.answered
	return q.power
}

// leave returns once no session is open, since the provider may end at any time.
func (q *powerQuestion) leave() {
	q.cancel()
	q.ask()
	<-q.answered
}
