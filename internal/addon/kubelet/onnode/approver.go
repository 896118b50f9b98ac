//go:build linux

package onnode

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"time"
)

const (
	reconnectPause = 2 * time.Second
	// A new node asks before it has its label, so a request that was left is judged again, ever less often.
	firstPause, lastPause = 250 * time.Millisecond, 30 * time.Second
)

// approver never denies: what it does not approve is left to a person, or to another approver.
// While no request is pending, it only holds a watch open.
type approver struct {
	kubeconfig, settings, serverCertificate string
	log                                     *log.Logger
}

// pending is a request with no verdict, and the objection to it that was last logged.
type pending struct {
	request
	objection string
}

func (a approver) run(ctx context.Context) {
	for logged := ""; ; {
		err := a.serve(ctx)
		if ctx.Err() != nil {
			return
		}
		if err != nil && err.Error() != logged {
			logged = err.Error()
			a.log.Printf("trying again: %v", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(reconnectPause):
		}
	}
}

// serve lasts for one watch. It reads its credential anew, as that is renewed.
func (a approver) serve(ctx context.Context) error {
	server, err := connect(a.kubeconfig)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	events, ended := make(chan event), make(chan error, 1)
	go func() { ended <- server.watch(ctx, events) }()

	queue := map[string]*pending{}
	var (
		due   <-chan time.Time
		pause time.Duration
	)
	for {
		select {
		case err := <-ended:
			return err
		case e := <-events:
			var r request
			if err := json.Unmarshal(e.Object, &r); err != nil {
				return err
			}
			if e.Type == "DELETED" || len(r.Status.Conditions) > 0 {
				delete(queue, r.Metadata.Name)
				continue
			}
			queue[r.Metadata.Name] = &pending{request: r}
			// Requests that come together share one look at the Nodes.
			if due == nil || pause > firstPause {
				due, pause = time.After(firstPause), firstPause
			}
		case <-due:
			if due = nil; len(queue) == 0 {
				continue
			}
			if err := a.judge(ctx, server, queue); err != nil {
				return err
			}
			pause = min(pause*3/2, lastPause)
			due = time.After(pause)
		}
	}
}

func (a approver) judge(ctx context.Context, server api, queue map[string]*pending) error {
	r, err := readRules(a.settings, a.serverCertificate)
	if err != nil {
		return err
	}
	if r.nodes, err = server.declaredNodes(ctx); err != nil {
		return err
	}
	for name, p := range queue {
		objection := r.objection(p.request)
		if objection == nil {
			// A failure holds up no other request. One that is outdated comes again by the watch, if it is still pending.
			if objection = server.approve(ctx, p.request); objection == nil {
				a.log.Printf("approved %q of %q", name, p.Spec.Username)
			}
		}
		if objection == nil || errors.Is(objection, errOutdated) {
			delete(queue, name)
		} else if objection.Error() != p.objection {
			p.objection = objection.Error()
			a.log.Printf("left %q of %q pending: %v", name, p.Spec.Username, objection)
		}
	}
	return nil
}
