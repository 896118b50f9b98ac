package host

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/persist"
)

// read asks the agent if the node has one. One that has yet to be claimed, or runs another release, is asked by a command.
func read[Answer ~[]byte, Query any](ctx context.Context, h *Host, query Query, program string, args ...string) (Answer, error) {
	s, err := h.agent.present(ctx)
	if err != nil {
		return nil, err
	}
	if s == nil {
		return h.Run(ctx, program, args...)
	}
	return call[Answer](ctx, s, query)
}

// Status implements nodeapi.Reader.
func (h *Host) Status(ctx context.Context) (nodeapi.Status, error) {
	text, err := read[json.RawMessage](ctx, h, nodeapi.StatusQuery{}, persist.ScriptPath, "status")
	if err != nil {
		return nodeapi.Status{}, fmt.Errorf("reading the node's status: %w", err)
	}
	return persist.DecodeStatus(text)
}

// Record implements nodeapi.Reader.
func (h *Host) Record(ctx context.Context) (*nodeapi.Record, error) {
	s, err := h.agent.present(ctx)
	if err != nil {
		return nil, err
	}
	if s == nil {
		status, err := h.Status(ctx)
		return status.Record, err
	}
	return call[*nodeapi.Record](ctx, s, nodeapi.RecordQuery{})
}

// ReadFile implements nodeapi.Reader.
func (h *Host) ReadFile(ctx context.Context, path string) ([]byte, error) {
	return read[[]byte](ctx, h, nodeapi.FileQuery{Path: path}, "cat", "--", path)
}

// Checksums implements nodeapi.Actor.
func (h *Host) Checksums(ctx context.Context, paths []string) (map[string]string, error) {
	return ask[map[string]string](ctx, h.agent, nodeapi.ChecksumQuery{Paths: paths})
}

// StoppedUnit implements nodeapi.Actor.
func (h *Host) StoppedUnit(ctx context.Context) (string, error) {
	return ask[string](ctx, h.agent, nodeapi.StoppedUnitQuery{})
}
