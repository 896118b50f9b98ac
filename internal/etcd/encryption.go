package etcd

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
)

const registry = "/registry/"

// encrypted matches the provider, its version and the key's name.
var encrypted = regexp.MustCompile(`^k8s:enc:[^:]+:[^:]+:[^:]{1,200}:`)

// Form is a way in which some objects are stored.
type Form struct {
	// Resource is such as "secrets", or an API group.
	Resource string
	// Prefix is how they begin, which names their key. It is empty for those in the clear.
	Prefix string
}

// Forms reads all objects of a resource, or of every resource if that is empty.
func (c *Client) Forms(ctx context.Context, resource string) (forms []Form, err error) {
	directory := strings.TrimSuffix(registry+resource, "/")
	// "0" follows "/".
	for from := []byte(directory + "/"); ; {
		page, err := pb.NewKVClient(c.conn).Range(ctx, &pb.RangeRequest{Key: from, RangeEnd: []byte(directory + "0"), Limit: 100}, grpc.MaxCallRecvMsgSize(math.MaxInt32))
		if err != nil {
			return nil, fmt.Errorf("reading %s from etcd at %s: %w", directory, c.address, err)
		}
		for _, object := range page.Kvs {
			form := Form{Prefix: string(encrypted.Find(object.Value))}
			if form.Resource, _, _ = strings.Cut(strings.TrimPrefix(string(object.Key), registry), "/"); !slices.Contains(forms, form) {
				forms = append(forms, form)
			}
			from = append(bytes.Clone(object.Key), 0)
		}
		if !page.More {
			return forms, nil
		}
	}
}
