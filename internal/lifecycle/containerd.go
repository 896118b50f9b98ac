package lifecycle

import (
	"context"
	"slices"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/ignition"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// mayNeedPauseImage is false after a boot, which has brought containerd's present settings.
func (j *job) mayNeedPauseImage() bool { return j.runsFlatcar() && !j.needsBoot }

// setPauseImage keeps containerd to the image that kubeadm lists, unless its settings
// are the user's. The first release's wait for an upgrade. A restart of containerd
// ends no container.
func (j *job) setPauseImage(ctx context.Context) error {
	if declares(slices.Concat(j.member().AllFiles(), j.Secrets), ignition.ContainerdPath) {
		return nil
	}
	present, err := j.host.ReadFile(ctx, ignition.ContainerdPath)
	if err != nil {
		return err
	}
	// An upgrade that was cut short may have left out only the restart.
	content, ours := ignition.WithPauseImage(string(present), j.Cluster, j.isUpgrading())
	if !ours || content == string(present) && !j.isUpgrading() {
		return nil
	}
	if err := j.host.WriteFile(ctx, spec.File{Path: ignition.ContainerdPath, Mode: 0o644, Content: content}); err != nil {
		return err
	}
	return j.host.Systemctl(ctx, "restart", "containerd.service")
}
