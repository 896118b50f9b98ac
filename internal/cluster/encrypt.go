package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/liveboot/terraform-provider-liveboot/internal/access"
	"github.com/liveboot/terraform-provider-liveboot/internal/etcd"
	"github.com/liveboot/terraform-provider-liveboot/internal/keyring"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/notice"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
	"github.com/liveboot/terraform-provider-liveboot/internal/wait"
)

// This file brings all Secrets under the declared key. No API server may write with a key that
// another lacks, so each stage is seen to be finished on all of them before the next begins.

const (
	// reloadLimit outlasts the minute after which an API server reads its keys again.
	reloadLimit    = 80 * time.Second
	reloadAttempts = 3
	// roomToClean is for a second copy of a small database, and for etcd's log at its full size.
	roomToClean = 1 << 30
)

// ErrNotRestarted means that one of liveboot's controllers has yet to be given the flag. Its own update goes on from there.
var ErrNotRestarted = errors.New("an API server does not read liveboot's keys yet")

// ForeignServerError is an API server that reads no keys of liveboot's, and is not liveboot's to restart.
type ForeignServerError struct{ Address string }

func (e *ForeignServerError) Error() string {
	return fmt.Sprintf("the API server at %s, which liveboot did not build, is not given %s. Convert or remove that controller", e.Address, keyring.Path)
}

// keyHolder is a controller with the ring that it has.
type keyHolder struct {
	*Controller
	ring keyring.Ring
	// reads is true if its API server is given that ring.
	reads, foreign bool
}

type keyHolders []*keyHolder

func (all keyHolders) close() {
	for _, h := range all {
		h.Close()
	}
}

func (all keyHolders) each(do func(*keyHolder) error) error {
	var group errgroup.Group
	for _, h := range all {
		group.Go(func() error {
			if err := do(h); err != nil {
				return fmt.Errorf("the controller at %s: %w", h.Address, err)
			}
			return nil
		})
	}
	return group.Wait()
}

// Encrypt must be called under the cluster's lock. It can be cut short and run again.
func (s *Service) Encrypt(ctx context.Context, c spec.Cluster, say func(string), warn func(...notice.Warning)) error {
	all, err := s.openMembers(ctx, c)
	defer func() { all.close() }()
	if err != nil {
		return err
	}
	var known keyring.Ring
	clean, done := true, true
	for _, h := range all {
		known, clean, done = known.With(h.ring), clean && h.ring.Clean, done && h.ring.IsDone(c.SecretsKeyVersion)
	}
	if err := all.checkRead(ctx); err != nil || done {
		return err
	}
	known, key := known.KeyFor(c.SecretsKeyVersion)
	known.Clean = clean
	if len(all) > 1 && slices.ContainsFunc(all, func(h *keyHolder) bool { return h.ring.Writer != key }) {
		say("giving every API server the new key")
		if err := all.each(func(h *keyHolder) error { return h.load(ctx, known, h.ring.Writer) }); err != nil {
			return err
		}
	}
	say("having every API server write with the new key")
	if err := all.each(func(h *keyHolder) error { return h.load(ctx, known, key) }); err != nil {
		return err
	}
	say("writing every Secret again")
	if err := all[0].rewriteSecrets(ctx, key); err != nil {
		return err
	}
	say("dropping the Secrets' earlier forms from etcd")
	if err := all.dropHistory(ctx, clean); err != nil {
		return err
	}
	if !clean {
		warn(notice.Warn("earlier snapshots have the Secrets in the clear", "The Secrets are encrypted now. Make a new backup, and then delete the earlier files in /persist/snapshots on each controller."))
	}
	known.Writer, known.Progress = key, keyring.Progress{Done: &c.SecretsKeyVersion, Clean: true}
	return all.each(func(h *keyHolder) error { return WriteRing(ctx, h.Session, known) })
}

// openMembers logs in wherever an API server can run, which is beside each member of etcd.
func (s *Service) openMembers(ctx context.Context, c spec.Cluster) (all keyHolders, err error) {
	members, err := s.Members(ctx, c)
	if err != nil {
		return nil, err
	}
	for _, address := range c.ControllerAddresses {
		ip, err := access.Resolve(ctx, address)
		if err != nil {
			return all, err
		}
		member, isMember := members.Find("", ip)
		if !isMember {
			continue
		}
		members = slices.DeleteFunc(members, func(m etcd.Member) bool { return m.ID == member.ID })
		h, err := s.openHolder(ctx, c, address)
		if err != nil {
			return all, fmt.Errorf("every controller must take part, and the one at %s cannot: %w", address, err)
		}
		all = append(all, h)
	}
	if len(members) > 0 {
		return all, fmt.Errorf("every controller must take part, and etcd's member %s is at none of controller_addresses", members[0])
	}
	return all, nil
}

func (s *Service) openHolder(ctx context.Context, c spec.Cluster, address string) (*keyHolder, error) {
	pin, pinErr := s.Trust.Pin(ctx, c.ID, address)
	controller, err := s.Open(ctx, c, address)
	if err != nil {
		return nil, err
	}
	ring, found, ringErr := ReadRing(ctx, controller.Session)
	inUse, err := keysInUse(ctx, controller.Session)
	if err := cmp.Or(pinErr, ringErr, err); err != nil {
		controller.Close()
		return nil, err
	}
	return &keyHolder{Controller: controller, ring: ring, reads: found && inUse == keyring.Path, foreign: pin.Foreign}, nil
}

// checkRead notes a foreign controller that holds the others up, so that their refresh warns and plans nothing.
func (all keyHolders) checkRead(ctx context.Context) error {
	if i := slices.IndexFunc(all, func(h *keyHolder) bool { return !h.reads && h.foreign }); i >= 0 {
		err := all.each(func(h *keyHolder) error {
			if h.ring.WaitsFor = all[i].Address; !h.reads {
				return nil
			}
			return WriteRing(ctx, h.Session, h.ring)
		})
		return cmp.Or[error](err, &ForeignServerError{all[i].Address})
	}
	if slices.ContainsFunc(all, func(h *keyHolder) bool { return !h.reads }) {
		return ErrNotRestarted
	}
	return all.each(func(h *keyHolder) error { return wait.Briefly(ctx, h.API.Ready) })
}

// load returns once the API server has shown that it uses the ring.
func (h *keyHolder) load(ctx context.Context, ring keyring.Ring, writer string) (err error) {
	ring.Writer = writer
	// A reload goes unseen if it comes before the first count, or if the server restarts.
	for range reloadAttempts {
		if err := WriteRing(ctx, h.Session, ring); err != nil {
			return err
		}
		if err = h.awaitReload(ctx); err == nil || ctx.Err() != nil {
			break
		}
	}
	return err
}

func (h *keyHolder) awaitReload(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, reloadLimit)
	defer cancel()
	before := -1
	return wait.Until(ctx, func() error {
		count, err := h.API.KeyReloads(ctx)
		if err != nil || before >= 0 && count > before {
			return err
		}
		before = count
		// The metrics are a few megabytes.
		wait.Sleep(ctx, 2*time.Second)
		return errors.New("its API server has not read " + keyring.Path + " again; look at its log in /var/log/pods")
	})
}

// rewriteSecrets takes etcd's word that it has worked.
func (c *Controller) rewriteSecrets(ctx context.Context, key string) error {
	return wait.Grace(ctx, func() error {
		if err := c.API.RewriteSecrets(ctx); err != nil {
			return err
		}
		prefixes, err := c.secretPrefixes(ctx)
		if err == nil && slices.ContainsFunc(prefixes, func(prefix string) bool { return prefix != keyring.Prefix(key) }) {
			err = errors.New("some Secrets are still not stored with the new key. Is there an API server that is not on a controller?")
		}
		return err
	})
}

// dropHistory pauses one member at a time. The log is turned over only if it may hold Secrets in the clear.
func (all keyHolders) dropHistory(ctx context.Context, clean bool) error {
	if err := all.each(func(h *keyHolder) error { return h.checkRoom(ctx) }); err != nil {
		return err
	}
	for i, h := range all {
		client, err := wait.Look(ctx, h.Session.Etcd)
		if err != nil {
			return err
		}
		defer client.Close()
		if view, err := client.View(ctx); err != nil || slices.ContainsFunc(view.Members, func(m etcd.Member) bool { return !m.Running }) {
			return cmp.Or(err, errors.New("a member of etcd is down, so no other is paused to defragment it"))
		}
		if err = client.DropHistory(ctx); err == nil && !clean && i == len(all)-1 {
			err = client.TurnOverLog(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (h *keyHolder) checkRoom(ctx context.Context) error {
	if h.foreign {
		return nil
	}
	status, err := h.Session.Status(ctx)
	space := status.Space
	if i := slices.IndexFunc(status.Volumes, func(v nodeapi.VolumeStatus) bool { return v.Path == spec.EtcdDirectory }); i >= 0 {
		space = status.Volumes[i].Space
	}
	if err == nil && space.FreeBytes < roomToClean {
		err = fmt.Errorf("etcd has %d MiB free, and takes %d to drop the Secrets' earlier forms; make room", space.FreeBytes>>20, roomToClean>>20)
	}
	return err
}
