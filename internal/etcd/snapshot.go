package etcd

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
)

// Snapshot streams the member's database, followed by its SHA-256, as etcdctl
// would save it. The stream lasts until ctx ends. It needs no quorum.
func (c *Client) Snapshot(ctx context.Context) (content io.Reader, size int64, err error) {
	stream, err := pb.NewMaintenanceClient(c.conn).Snapshot(ctx, &pb.SnapshotRequest{})
	var first *pb.SnapshotResponse
	if err == nil {
		first, err = stream.Recv()
	}
	if err != nil {
		return nil, 0, fmt.Errorf("asking etcd for a snapshot: %w", err)
	}
	return &snapshot{stream: stream, unread: first.Blob}, int64(len(first.Blob)) + int64(first.RemainingBytes) + sha256.Size, nil
}

type snapshot struct {
	stream pb.Maintenance_SnapshotClient
	unread []byte
}

func (s *snapshot) Read(p []byte) (int, error) {
	for len(s.unread) == 0 {
		next, err := s.stream.Recv()
		if errors.Is(err, io.EOF) {
			return 0, io.EOF
		}
		if err != nil {
			return 0, fmt.Errorf("receiving etcd's snapshot: %w", err)
		}
		s.unread = next.Blob
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}
