package etcd

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
)

// The keys of all Secrets lie between these.
const secretsStart, secretsEnd = "/registry/secrets/", "/registry/secrets0"

// encrypted matches the provider, its version and the key's name.
var encrypted = regexp.MustCompile(`^k8s:enc:[^:]+:[^:]+:[^:]{1,200}:`)

// SecretPrefixes returns the ways in which stored Secrets begin, which name their keys.
// An empty one stands for those in the clear.
func (c *Client) SecretPrefixes(ctx context.Context) (prefixes []string, err error) {
	for from := []byte(secretsStart); ; {
		page, err := pb.NewKVClient(c.conn).Range(ctx, &pb.RangeRequest{Key: from, RangeEnd: []byte(secretsEnd), Limit: 50}, grpc.MaxCallRecvMsgSize(math.MaxInt32))
		if err != nil {
			return nil, fmt.Errorf("reading the Secrets from etcd at %s: %w", c.address, err)
		}
		for _, secret := range page.Kvs {
			if prefix := string(encrypted.Find(secret.Value)); !slices.Contains(prefixes, prefix) {
				prefixes = append(prefixes, prefix)
			}
			from = append(bytes.Clone(secret.Key), 0)
		}
		if !page.More {
			return prefixes, nil
		}
	}
}
