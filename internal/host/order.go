package host

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/persist"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// snapshotPath is where the task Restore finds etcd's data.
const snapshotPath = "/var/lib/etcd/.liveboot-snapshot"

// Do implements nodeapi.Actor.
func (h *Host) Do(ctx context.Context, order nodeapi.Order) (warnings []string, err error) {
	switch o := order.(type) {
	case nodeapi.SaveRecord:
		err = h.partition.WriteRecord(ctx, o.Record)
	case nodeapi.Install:
		if !o.DryRun {
			return h.partition.Install(ctx, o.System, o.Disk, o.Consent)
		}
		err = h.partition.CheckInstall(ctx, o.Disk, o.Consent)
	case nodeapi.Erase:
		return h.partition.Erase(ctx, o.ClusterID)
	case nodeapi.PutFiles:
		if o.Secret {
			return nil, h.partition.PutSecrets(ctx, o.Files)
		}
		err = h.partition.PutFiles(ctx, o.Files)
	case nodeapi.WriteFile:
		err = h.writeFile(ctx, o.File)
	case nodeapi.PutPrograms:
		err = h.putPrograms(ctx, o.Host)
	case nodeapi.PutExtension:
		err = h.partition.PutExtension(ctx, o.Name, o.URL, o.SHA256)
	case nodeapi.BorrowKubeadm:
		err = h.partition.Borrow(ctx, spec.KubernetesExtension, o.URL, o.SHA256, "kubeadm")
	case nodeapi.DropExtension:
		err = h.partition.DropExtension(ctx, o.Name)
	case nodeapi.PutSnapshot:
		err = h.writeStream(ctx, snapshotPath, 0o600, o.Content, o.Size)
	case nodeapi.Systemctl:
		_, err = h.Run(ctx, "systemctl", o.Verb, o.Unit)
	case nodeapi.Sync:
		_, err = h.Run(ctx, "sync")
	case nodeapi.Reboot:
		err = h.inAMoment(ctx, "reboot")
	case nodeapi.PowerOff:
		err = h.inAMoment(ctx, "poweroff")
	case nodeapi.AwaitCloudInit:
		return h.awaitCloudInit(ctx)
	case nodeapi.Authorize:
		err = h.authorize(ctx, o.Keys)
	case nodeapi.RunHook:
		err = h.runHook(ctx, o.Script, o.Secrets)
	default:
		err = fmt.Errorf("the order %T is unknown", order)
	}
	return nil, err
}

func (s shell) writeFile(ctx context.Context, f spec.File) error {
	return s.writeStream(ctx, f.Path, f.Mode, strings.NewReader(f.Content), int64(len(f.Content)))
}

// writeStream keeps the content off every command line.
func (s shell) writeStream(ctx context.Context, path string, mode fs.FileMode, content io.Reader, size int64) error {
	_, err := s.runScript(ctx, "write-file.sh", content, path, fmt.Sprintf("%o", mode.Perm()), strconv.FormatInt(size, 10))
	return err
}

func (h *Host) putPrograms(ctx context.Context, host *nodeapi.Config) (err error) {
	assets := []persist.Asset{{Path: persist.ProgramPath, Mode: 0o755, Content: persist.Script()}}
	if host != nil {
		if assets, err = persist.Files(*host); err != nil {
			return err
		}
	}
	for _, asset := range assets {
		if err := h.writeFile(ctx, spec.File{Path: asset.Path, Mode: asset.Mode, Content: string(asset.Content)}); err != nil {
			return err
		}
	}
	return h.partition.Link(ctx)
}

func (s shell) inAMoment(ctx context.Context, verb string) error {
	_, err := s.Run(ctx, nil, "systemd-run", "--quiet", "--on-active=1", "--timer-property=AccuracySec=100ms", "systemctl", verb)
	return err
}
