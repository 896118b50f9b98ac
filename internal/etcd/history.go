package etcd

import (
	"context"
	"fmt"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"golang.org/x/sync/errgroup"
)

// A value that has been overwritten stays in the database as an old revision and then as a
// free page, and in the write-ahead log. This file has etcd let go of all three.

// scratchKey is outside of what Kubernetes stores.
const scratchKey = "/liveboot/compacted"

// DropHistory compacts the cluster, and defragments this member, which serves nobody meanwhile.
func (c *Client) DropHistory(ctx context.Context) error {
	kv := pb.NewKVClient(c.conn)
	// Only a compaction to a new revision waits until this member has carried it out.
	put, err := kv.Put(ctx, &pb.PutRequest{Key: []byte(scratchKey)})
	if err == nil {
		_, err = kv.Compact(ctx, &pb.CompactionRequest{Revision: put.Header.Revision, Physical: true})
	}
	if err == nil {
		_, err = pb.NewMaintenanceClient(c.conn).Defragment(ctx, &pb.DefragmentRequest{})
	}
	if err != nil {
		return fmt.Errorf("dropping the old revisions from etcd at %s: %w", c.address, err)
	}
	return nil
}

// etcd keeps five log files of 64 MB, and any since its last snapshot, which kubeadm has it take
// every 10,000 entries. The small entries also push the large ones out of its memory.
const (
	turnoverRounds = 320
	largeEntry     = 1 << 20
	smallEntries   = 64
)

// TurnOverLog fills the log of every member with writes that change nothing, as a few days'
// work would. Each then deletes its older log files, within half a minute.
func (c *Client) TurnOverLog(ctx context.Context) error {
	write := func(size int) error {
		key := []byte(scratchKey)
		_, err := pb.NewKVClient(c.conn).Txn(ctx, &pb.TxnRequest{
			Compare: []*pb.Compare{{Key: key, Target: pb.Compare_VERSION, Result: pb.Compare_LESS, TargetUnion: &pb.Compare_Version{}}},
			Success: []*pb.RequestOp{{Request: &pb.RequestOp_RequestPut{RequestPut: &pb.PutRequest{Key: key, Value: make([]byte, size)}}}},
		})
		return err
	}
	for range turnoverRounds {
		var round errgroup.Group
		round.Go(func() error { return write(largeEntry) })
		for range smallEntries {
			round.Go(func() error { return write(0) })
		}
		if err := round.Wait(); err != nil {
			return fmt.Errorf("turning over the log of etcd at %s: %w", c.address, err)
		}
	}
	return nil
}
