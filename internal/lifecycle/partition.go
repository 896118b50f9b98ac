package lifecycle

import (
	"context"
	"maps"
	"slices"

	"github.com/liveboot/terraform-provider-liveboot/internal/bootserver"
	"github.com/liveboot/terraform-provider-liveboot/internal/flatcar"
	"github.com/liveboot/terraform-provider-liveboot/internal/inventory"
	"github.com/liveboot/terraform-provider-liveboot/internal/persist"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func (j *job) claim(ctx context.Context) error {
	// Only a replacement may erase anything, whatever the node allows.
	consent := j.Consent
	if j.previous != nil {
		consent = spec.Consent{}
	}
	j.record = persist.Record{ClusterID: j.Cluster.ID, Generation: j.Generation, Name: j.Name, Role: j.Role, MAC: j.MAC, Declared: j.Node.Node}
	claimed, err := j.host.Persist.Claim(ctx, j.record, consent)
	if err != nil {
		return err
	}
	for _, reason := range claimed.Rejected {
		j.log.InfoContext(ctx, j.Name+": passed over "+reason)
	}
	for _, warning := range claimed.Warnings {
		j.warn("%s", warning)
	}
	// A partition that the boot could not open has brought its host keys back.
	if j.previous == nil && !claimed.Fresh && j.status.State != persist.Open {
		if _, err := j.connect(ctx, j.Address, ""); err != nil {
			return err
		}
	}
	if j.previous == nil {
		j.HostKey, j.Disk = j.host.HostKey(), claimed.Disk
		if j.pin != "" && j.pin != j.HostKey {
			j.warn("the machine has lost its persistent partition, so its new host key is pinned")
		}
	}
	if err := j.site.rememberPin(ctx, j.Node); err != nil {
		return err
	}

	if j.status, err = j.host.Persist.Status(ctx); err != nil {
		return err
	}
	if old := j.status.Record; old != nil {
		j.record.Joined, j.record.Generated = old.Joined, old.Generated
		j.record.KubeadmDigest, j.record.EtcdDigest = old.KubeadmDigest, old.EtcdDigest
		j.record.Extensions = old.Extensions
		// A write-only value may differ in every run, so its version decides.
		j.hasSecrets = j.previous != nil && j.previous.SecretsVersion == j.SecretsVersion && old.Declared.SecretsVersion == j.SecretsVersion
	}
	// The record goes first, so that an update which is cut short and then
	// reverted shows as drift.
	return j.saveRecord(ctx)
}

func (j *job) saveRecord(ctx context.Context) error { return j.host.Persist.WriteRecord(ctx, j.record) }

// rememberPin shares a node's host key with the jobs of other nodes, which do
// not see its state.
func (s *Site) rememberPin(ctx context.Context, n Node) error {
	return s.config.Boot.SetPin(ctx, inventory.Pin{ClusterID: n.Cluster.ID, Address: n.Address, MAC: n.MAC, HostKey: n.HostKey})
}

func (j *job) installExtensions(ctx context.Context) error {
	wanted := j.Cluster.AllExtensions()
	for name := range j.status.Extensions {
		if wanted[name] == "" {
			if err := j.host.Persist.DropExtension(ctx, name); err != nil {
				return err
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		// An update needs no mirror for what the node has. A replacement checks it.
		if j.previous != nil && j.status.Extensions[name] != "" && j.record.Extensions[name] == wanted[name] {
			continue
		}
		if err := j.installExtension(ctx, name); err != nil {
			return err
		}
	}
	if maps.Equal(j.record.Extensions, wanted) {
		return nil
	}
	j.record.Extensions = wanted
	return j.saveRecord(ctx)
}

func (j *job) installExtension(ctx context.Context, name string) error {
	extension := flatcar.ExtensionOf(j.Cluster, j.Node.Node, name)
	download, err := j.site.config.Boot.Offer(ctx, bootserver.Asset{Extension: &extension}, j.ip.String())
	if err != nil || j.status.Extensions[name] == download.SHA256 {
		return err
	}
	return j.host.Persist.PutExtension(ctx, name, download.URL, download.SHA256)
}

func (j *job) pushFiles(ctx context.Context) error {
	if err := j.host.Persist.PutFiles(ctx, j.AllFiles()); err != nil || j.hasSecrets {
		return err
	}
	return j.host.Persist.PutSecrets(ctx, j.Secrets)
}
