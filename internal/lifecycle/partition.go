package lifecycle

import (
	"context"

	"github.com/liveboot/terraform-provider-liveboot/internal/persist"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func (j *job) claim(ctx context.Context) error {
	// Only a replacement may erase anything, whatever the node allows.
	consent := j.Consent
	if j.previous != nil {
		consent = spec.Consent{}
	}
	j.record = persist.Record{ClusterID: j.Cluster.ID, Generation: j.Generation, Name: j.Name, Role: j.Role, MAC: j.MAC, Declared: j.Node.Node, Cluster: j.Cluster}
	claimed, err := j.host.Claim(ctx, j.record, consent)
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
		if j.pin != "" && j.pin != j.HostKey && !j.foreign {
			j.warn("the machine has lost its persistent partition, so its new host key is pinned")
		}
	}
	if err := j.site.rememberPin(ctx, j.Node); err != nil {
		return err
	}

	if j.status, err = j.host.Status(ctx); err != nil {
		return err
	}
	if old := j.status.Record; old != nil {
		j.record.Joined, j.record.Generated = old.Joined, old.Generated
		j.record.KubeadmDigest, j.record.EtcdDigest = old.KubeadmDigest, old.EtcdDigest
		j.record.Extensions, j.record.IP, j.record.Upgrade = old.Extensions, old.IP, old.Upgrade
		j.record.Revision, j.record.BMCUUID = old.Revision, j.provenBMC()
		if old.Upgrade != "" && old.Upgrade != j.Cluster.KubernetesVersion && len(j.status.ChangedGenerated) == 0 {
			// An upgrade was taken back, and may have left its settings in the cluster.
			j.record.Upgrade, j.record.KubeadmDigest = "", ""
		}
		// A write-only value may differ in every run, so its version decides.
		j.hasSecrets = j.previous != nil && j.previous.SecretsVersion == j.SecretsVersion && old.Declared.SecretsVersion == j.SecretsVersion
	}
	if j.needsBoot && j.bmc != nil {
		// This BMC's reset has just booted the machine.
		j.record.BMCUUID = j.bmcInfo.GUID
	}
	j.hasSecrets = j.hasSecrets || claimed.Fresh && len(j.Secrets) == 0
	// The record goes first, so that an update which is cut short and then
	// reverted shows as drift.
	return j.saveRecord(ctx)
}

func (j *job) saveRecord(ctx context.Context) error { return j.host.WriteRecord(ctx, j.record) }
