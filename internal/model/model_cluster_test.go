package lifecycle

import (
	"context"
	"slices"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/etcd"
	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// modelAPI is one controller's API server.
type modelAPI struct{ login modelLogin }

func (a modelAPI) call(through func(func() error) error, do func(*rack) error) error {
	r := a.login.p.rack
	return through(a.login.alive(func() error {
		if !r.runsEtcd(a.login.s) || !r.hasQuorum() {
			return errNoAnswer
		}
		r.reconcile()
		return do(r)
	}))
}

func (a modelAPI) edit(name string, change func(*kube.Node)) error {
	return a.call(a.login.p.change, func(r *rack) error {
		if r.nodes[name] == nil {
			return kube.ErrNotFound
		}
		change(r.nodes[name])
		return nil
	})
}

func (a modelAPI) Close() {}

func (a modelAPI) Ready(context.Context) error {
	return a.call(a.login.p.read, func(*rack) error { return nil })
}

func (a modelAPI) Nodes(context.Context) (nodes []kube.Node, err error) {
	err = a.call(a.login.p.read, func(r *rack) error {
		for _, n := range r.nodes {
			nodes = append(nodes, *n)
		}
		return nil
	})
	return nodes, err
}

func (a modelAPI) Node(ctx context.Context, name string) (kube.Node, error) {
	nodes, err := a.Nodes(ctx)
	if i := slices.IndexFunc(nodes, func(n kube.Node) bool { return n.Name == name }); i >= 0 {
		return nodes[i], nil
	}
	if err == nil {
		err = kube.ErrNotFound
	}
	return kube.Node{}, err
}

func (a modelAPI) DeleteNode(_ context.Context, name string) error {
	return a.call(a.login.p.change, func(r *rack) error { delete(r.nodes, name); return nil })
}

func (a modelAPI) Declare(_ context.Context, m spec.Member) error {
	return a.edit(m.Name, func(*kube.Node) {})
}

func (a modelAPI) Drain(_ context.Context, name string) error {
	defer time.Sleep(2 * time.Second)
	return a.edit(name, func(n *kube.Node) { n.Drained = true; a.login.p.drains++ })
}

func (a modelAPI) Uncordon(_ context.Context, name string) error {
	return a.edit(name, func(n *kube.Node) { n.Drained = false })
}

func (a modelAPI) CreateToken(ctx context.Context, _ string, _ time.Duration) (kube.Token, error) {
	return kube.Token{Value: "token", CAHash: "hash"}, a.Ready(ctx)
}

func (a modelAPI) RevokeToken(ctx context.Context, _ kube.Token) error { return a.Ready(ctx) }

// modelEtcd is one controller's member.
type modelEtcd struct{ login modelLogin }

func (e modelEtcd) Close() error { return nil }

func (e modelEtcd) StepDown(context.Context) error { return nil }

func (e modelEtcd) Members(context.Context) (members etcd.Members, err error) {
	r := e.login.p.rack
	err = e.login.p.read(e.login.alive(func() error {
		if !r.runsEtcd(e.login.s) {
			return errNoAnswer
		}
		for _, m := range r.members {
			m.Running = r.isRunning(m.ID)
			m.Healthy = m.Running && r.hasQuorum()
			if s := r.servers[m.Name]; m.Running && s != nil {
				m.Version = s.disk.etcd
			}
			members = append(members, m)
		}
		return nil
	}))
	return members, err
}

func (e modelEtcd) Remove(ctx context.Context, id uint64) error {
	members, err := e.Members(ctx)
	if err == nil {
		err = members.CanRemove(id)
	}
	if err != nil {
		return err
	}
	r := e.login.p.rack
	return e.login.p.change(func() error {
		r.disturb("removing a member", 1, func() {
			r.members = slices.DeleteFunc(r.members, func(m etcd.Member) bool { return m.ID == id })
		})
		return nil
	})
}
