package cluster

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/access"
	"github.com/liveboot/terraform-provider-liveboot/internal/etcd"
	"github.com/liveboot/terraform-provider-liveboot/internal/evidence"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
	"github.com/liveboot/terraform-provider-liveboot/internal/wait"
)

func isWitness(ctx context.Context, cluster spec.Cluster, c *Controller) error {
	if seen := c.Examine(ctx, cluster); !seen.IsWitness() {
		return cmp.Or(seen.Etcd.Err(), errors.New("its etcd has no quorum, or has lost the cluster's data"))
	}
	return nil
}

// RemoveMember takes a node's member out of etcd, if it has one, through a witness other than itself.
func (s *Service) RemoveMember(ctx context.Context, c spec.Cluster, node evidence.Subject) error {
	witness, err := s.Find(ctx, c, node.Address, isWitness)
	if err != nil {
		return err
	}
	defer witness.Close()
	client, err := wait.Look(ctx, witness.Session.Etcd)
	if err != nil {
		return err
	}
	defer client.Close()
	view, err := client.View(ctx)
	if member, found := view.Members.Find(node.Name, node.IP); err == nil && found {
		return client.Remove(ctx, member.ID)
	}
	return err
}

// Members returns the list of the first controller whose member has the cluster's data. It needs no quorum.
func (s *Service) Members(ctx context.Context, c spec.Cluster) (etcd.Members, error) {
	controller, err := s.Find(ctx, c, "", hasData)
	if err != nil {
		return nil, err
	}
	defer controller.Close()
	view, err := controller.viewEtcd(ctx)
	return view.Members, err
}

// AwaitVote returns once a node's member votes, as a controller sees it.
func AwaitVote(ctx context.Context, through access.Session, node evidence.Subject) error {
	client, err := through.Etcd(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	return wait.Until(ctx, func() error {
		view, err := client.View(ctx)
		if self, _ := view.Members.Find(node.Name, node.IP); self.Learner || !self.Healthy {
			return errors.Join(errors.New("it has no vote yet"), err)
		}
		return nil
	})
}

// StepDown spares etcd an election, during which it serves nobody.
func StepDown(ctx context.Context, controller access.Session) error {
	client, err := controller.Etcd(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	return client.StepDown(ctx)
}

// SharedKeys returns the CAs and the service account key, which every controller must have.
func SharedKeys(ctx context.Context, from nodeapi.Reader) ([]spec.File, error) {
	var files []spec.File
	for _, name := range []string{"ca.crt", "ca.key", "sa.pub", "sa.key", "front-proxy-ca.crt", "front-proxy-ca.key", "etcd/ca.crt", "etcd/ca.key"} {
		content, err := from.ReadFile(ctx, nodeapi.PKI+name)
		if err != nil {
			return nil, err
		}
		file := spec.File{Path: nodeapi.PKI + name, Content: string(content), Mode: 0o644}
		if strings.HasSuffix(name, ".key") {
			file.Mode = 0o600
		}
		files = append(files, file)
	}
	return files, nil
}
