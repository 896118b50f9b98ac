package lifecycle

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/backup"
	"github.com/liveboot/terraform-provider-liveboot/internal/host"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// Backup saves etcd's data and the CAs to a file. It changes no machine.
func (s *Site) Backup(ctx context.Context, c spec.Cluster, path string, recipients backup.Recipients) (warnings []string, err error) {
	source, err := s.findController(ctx, c, "", (*controller).ready)
	if err != nil {
		// A cluster without a quorum is in the most need of one.
		if source, err = s.findController(ctx, c, "", (*controller).runsEtcd); err != nil {
			return nil, err
		}
		warnings = append(warnings, "no API server is ready, so the backup is of the etcd member at "+source.address+", which may lag behind the others")
	}
	defer source.close()

	// The declared version may be one that no upgrade has reached yet.
	if stored, err := briefly(ctx, source.api.Describe); err == nil {
		c.KubernetesVersion = strings.TrimPrefix(stored.Version, "v")
	}
	contents := backup.Contents{Manifest: backup.ManifestOf(c)}
	if contents.Keys, err = source.host.SharedKeys(ctx); err != nil {
		return warnings, err
	}
	client, err := source.host.openEtcd(ctx)
	if err != nil {
		return warnings, err
	}
	defer client.Close()
	if contents.Snapshot, contents.SnapshotBytes, err = client.Snapshot(ctx); err != nil {
		return warnings, err
	}
	return warnings, backup.Save(path, recipients, contents)
}

// CheckBackup reads all of the cluster's RestoreFrom, and returns the id of the
// cluster that it is of. A cluster that has no id yet may take that one.
func (s *Site) CheckBackup(c spec.Cluster) (id string, err error) {
	manifest, err := backup.Verify(c.RestoreFrom, s.config.BackupKeys)
	if err != nil {
		return "", err
	}
	c.ID = cmp.Or(c.ID, manifest.ClusterID)
	return c.ID, manifest.Fits(c)
}

// PermitRestore lets one controller that has no data start the cluster from its backup.
func (s *Site) PermitRestore(ctx context.Context, c spec.Cluster) error {
	if _, err := s.CheckBackup(c); err != nil {
		return err
	}
	if address, found := s.serving(ctx, c, ""); found {
		return fmt.Errorf("an API server answers at %s, and a restore would start a second cluster beside it. "+
			"If its data is to be given up, switch that controller off first", address)
	}
	return s.config.Boot.GrantPermit(ctx, c.ID)
}

// restore takes the place of kubeadm init, for the holder of the permit.
func (j *job) restore(ctx context.Context, config []byte) error {
	// The file may have changed since the permit was given.
	if _, err := j.site.CheckBackup(j.Cluster); err != nil {
		return err
	}
	j.log.InfoContext(ctx, j.Name+": restore from the backup")
	// An earlier attempt may have been with another backup.
	if err := j.host.Kubeadm(ctx, host.Forget, nil); err != nil {
		return err
	}
	err := backup.Open(j.Cluster.RestoreFrom, j.site.config.BackupKeys, func(c backup.Contents) error {
		if err := j.writeFiles(ctx, c.Keys); err != nil {
			return err
		}
		return j.host.WriteStream(ctx, host.SnapshotToRestore, 0o600, c.Snapshot, c.SnapshotBytes)
	})
	if err != nil {
		return err
	}
	return j.host.Kubeadm(ctx, host.Restore, config)
}
