package host

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
)

// session is one run of "agent serve".
type session struct {
	requests *io.PipeWriter
	// ended is closed once err says why.
	ended chan struct{}
	err   error

	mu      sync.Mutex
	lastID  uint64
	waiting map[uint64]chan nodeapi.Response
}

func startSession(ctx context.Context, r root) (*session, nodeapi.Hello, error) {
	input, requests := io.Pipe()
	responses, output := io.Pipe()
	s := &session{requests: requests, ended: make(chan struct{}), waiting: map[uint64]chan nodeapi.Response{}}
	go func() {
		err := r.shell.Stream(context.WithoutCancel(ctx), input, output, r.command(nodeapi.AgentPath, "serve")...)
		_ = output.CloseWithError(cmp.Or(err, errors.New("the agent has ended")))
	}()
	greeted := make(chan nodeapi.Hello, 1)
	go func() {
		s.err = s.read(responses, greeted)
		close(s.ended)
		_, _ = responses.Close(), requests.Close()
	}()
	select {
	case hello := <-greeted:
		return s, hello, nil
	case <-s.ended:
		return nil, nodeapi.Hello{}, s.err
	case <-ctx.Done():
		s.close()
		return nil, nodeapi.Hello{}, fmt.Errorf("starting the node's agent: %w", context.Cause(ctx))
	}
}

func (s *session) read(from io.Reader, greeted chan<- nodeapi.Hello) error {
	decoder := json.NewDecoder(from)
	var hello nodeapi.Hello
	if err := decoder.Decode(&hello); err != nil {
		return err
	}
	greeted <- hello
	for {
		var response nodeapi.Response
		if err := decoder.Decode(&response); err != nil {
			return err
		}
		s.mu.Lock()
		if answer, found := s.waiting[response.ID]; found {
			answer <- response
			delete(s.waiting, response.ID)
		}
		s.mu.Unlock()
	}
}

// close lets the agent end, once it has finished what it was asked.
func (s *session) close() { _ = s.requests.Close() }

func (s *session) hasEnded() bool {
	select {
	case <-s.ended:
		return true
	default:
		return false
	}
}

func (s *session) exchange(ctx context.Context, request nodeapi.Request) (nodeapi.Response, error) {
	if ctx.Err() != nil {
		return nodeapi.Response{}, context.Cause(ctx)
	}
	answer := make(chan nodeapi.Response, 1)
	s.mu.Lock()
	s.lastID++
	request.ID, s.waiting[s.lastID] = s.lastID, answer
	s.mu.Unlock()
	// A pipe keeps each write whole. One fails only when the session ends, which is seen below.
	go func() { _ = json.NewEncoder(s.requests).Encode(request) }()
	select {
	case response := <-answer:
		return response, response.Err()
	case <-s.ended:
		if len(answer) > 0 {
			response := <-answer
			return response, response.Err()
		}
		return nodeapi.Response{}, fmt.Errorf("the node's agent did not answer: %w", s.err)
	case <-ctx.Done():
		return nodeapi.Response{}, fmt.Errorf("the request to the node's agent was given up: %w", context.Cause(ctx))
	}
}

func call[Answer, Message any](ctx context.Context, s *session, message Message) (answer Answer, err error) {
	body, err := json.Marshal(message)
	if err != nil {
		return answer, err
	}
	response, err := s.exchange(ctx, nodeapi.Request{Kind: nodeapi.KindOf(message), Body: body})
	if err == nil {
		err = json.Unmarshal(response.Body, &answer)
	}
	return answer, err
}
