package lifecycle

import (
	"context"
	"errors"
	"slices"

	"github.com/liveboot/terraform-provider-liveboot/internal/addon/keepalived"
	"github.com/liveboot/terraform-provider-liveboot/internal/persist"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
	"github.com/liveboot/terraform-provider-liveboot/internal/sshconn"
)

// A running node keeps the programs of the release that booted or installed it.
// They are replaced in place, and before it boots an OS that could not run them.

// hasOldPrograms looks at both, since a boot renews the script and not the declared files.
func hasOldPrograms(status persist.Status) bool {
	return status.Record != nil && min(status.Revision, status.Record.Revision) < persist.Revision
}

// canUpdatePrograms leaves a node that is new, or that is not known to be ours, to the later steps.
func (j *job) canUpdatePrograms() bool {
	return j.host != nil && j.needsPrograms() && !j.isInstaller() && j.status.Record.ClusterID == j.Cluster.ID && j.host.HostKey() == j.pin
}

// needsPrograms leaves out a host, which is given the script with every claim.
func (j *job) needsPrograms() bool {
	return hasOldPrograms(j.status) && hasJoined(j.status) && j.runsFlatcar() && !j.hasUpdatedPrograms
}

// updatePrograms goes by what the node was last given, since the rest of this
// run's changes may have to wait for a drain.
func (j *job) updatePrograms(ctx context.Context) error {
	script := spec.File{Path: persist.ProgramPath, Mode: 0o755, Content: string(persist.Script())}
	if err := j.host.WriteFile(ctx, script); err != nil {
		return err
	}
	if err := j.host.Link(ctx); err != nil {
		return err
	}
	record, applied := j.status.Record, *j
	applied.Cluster, applied.Node.Node, applied.ip = record.Cluster, record.Declared, record.IP
	if !slices.Contains(j.identity.Addresses, record.IP) {
		applied.ip = j.ip
	}
	files, err := applied.files()
	if err != nil {
		return err
	}
	// Until it is reloaded, keepalived runs its check from the old place, and would
	// give up the virtual IP without it. "push the files" removes this copy.
	if i := slices.IndexFunc(files, func(f spec.File) bool { return f.Path == keepalived.CheckPath }); i >= 0 {
		files = withDefault(files, spec.File{Path: keepalived.FirstCheckPath, Mode: files[i].Mode, Content: files[i].Content})
	}
	// A file of the user's that cannot be put in place holds up no other, and this run may be the one that drops it.
	if err := j.host.PutFiles(ctx, files); errors.As(err, new(*sshconn.ExitError)) {
		j.log.DebugContext(ctx, "not all of the files that were last declared are in place", "error", err)
	} else if err != nil {
		return err
	}
	if j.hadKeepalived() {
		if err := j.host.Systemctl(ctx, "try-reload-or-restart", keepalived.Service); err != nil {
			return err
		}
	}
	j.hasUpdatedPrograms = true
	return nil
}

// noteRevision follows the pushing of all files. A new node's record is saved when it joins.
func (j *job) noteRevision(ctx context.Context) error {
	if j.record.Revision >= persist.Revision {
		return nil
	}
	if j.record.Revision = persist.Revision; !j.record.Joined {
		return nil
	}
	return j.saveRecord(ctx)
}
