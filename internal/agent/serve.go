//go:build linux

// Package agent answers nodeapi on a node, and does there what its units and timers ask. It listens on no port.
package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"syscall"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/self"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
)

// serve answers requests until there are no more, and the last has run to its end.
func serve(in io.Reader, out io.Writer) error {
	var (
		running sync.WaitGroup
		writing sync.Mutex
	)
	defer running.Wait()
	encoder, decoder := json.NewEncoder(out), json.NewDecoder(in)
	if err := encoder.Encode(nodeapi.Hello{Revision: nodeapi.Revision}); err != nil {
		return err
	}
	for {
		var request nodeapi.Request
		if err := decoder.Decode(&request); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("reading a request: %w", err)
		}
		running.Go(func() {
			response := answer(request)
			writing.Lock()
			defer writing.Unlock()
			_ = encoder.Encode(response) // whoever asked may be gone
		})
	}
}

func answer(request nodeapi.Request) nodeapi.Response {
	response := nodeapi.Response{ID: request.ID}
	err := fmt.Errorf("the agent does not know the request %s", request.Kind)
	for _, h := range handlers {
		if h.kind == request.Kind {
			response.Body, err = h.run(request.Body)
		}
	}
	if err != nil {
		response.SetError(explainFull(err))
	}
	return response
}

// explainFull also knows the words in which the system's tools say it.
func explainFull(err error) error {
	const nearlyNothing = 16 << 20
	if !strings.Contains(strings.ToLower(err.Error()), syscall.ENOSPC.Error()) || !sys.IsMountPoint(self.Mount) {
		return err
	}
	if _, free, spaceErr := sys.Space(self.Mount); spaceErr != nil || free > nearlyNothing {
		return err
	}
	return fmt.Errorf("the persistent partition is full: %w. What it held is unharmed. Free some space under %s on the node, and apply again", err, self.Mount)
}

type handler struct {
	kind string
	run  func(json.RawMessage) (json.RawMessage, error)
}

// on serves the requests of one type.
func on[Request, Answer any](serve func(Request) (Answer, error)) handler {
	var zero Request
	return handler{kind: nodeapi.KindOf(zero), run: func(body json.RawMessage) (json.RawMessage, error) {
		var request Request
		if err := json.Unmarshal(body, &request); err != nil {
			return nil, err
		}
		answer, err := serve(request)
		if err != nil {
			return nil, err
		}
		return json.Marshal(answer)
	}}
}

// onNode is for a request that needs to know which node this is.
func onNode[Request, Answer any](serve func(self.Node, Request) (Answer, error)) handler {
	return on(func(request Request) (answer Answer, err error) {
		n, err := self.Load()
		if err != nil {
			return answer, err
		}
		return serve(n, request)
	})
}

// onStore is for an order that needs the open partition, or a host's store, and the lock.
func onStore[Order nodeapi.Order](serve func(self.Node, Order) ([]string, error)) handler {
	return onNode(func(n self.Node, order Order) ([]string, error) {
		return locked(func() ([]string, error) {
			if err := n.RequireOpen(); err != nil {
				return nil, err
			}
			return serve(n, order)
		})
	})
}

// onPartition is onStore, but not for a host.
func onPartition[Order nodeapi.Order](serve func(self.Node, Order) ([]string, error)) handler {
	return onStore(func(n self.Node, order Order) ([]string, error) {
		if n.Hosted {
			return nil, errHosted
		}
		return serve(n, order)
	})
}

func locked[Answer any](work func() (Answer, error)) (answer Answer, err error) {
	unlock, err := self.Lock()
	if err != nil {
		return answer, err
	}
	defer unlock()
	return work()
}
