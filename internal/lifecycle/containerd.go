package lifecycle

import (
	"context"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/ignition"
)

// mayNeedPauseImage is false after a boot, which has brought containerd's present settings.
func (j *job) mayNeedPauseImage() bool { return j.runsFlatcar() && !j.needsBoot }

// setPauseImage keeps containerd to the image that kubeadm lists, unless its settings
// are the user's. Settings that name none are the first release's, and wait for an
// upgrade. A restart of containerd ends no container.
func (j *job) setPauseImage(ctx context.Context) error {
	wanted, err := ignition.ContainerdConfig(j.Cluster)
	if err != nil || ignition.ReplacesContainerdConfig(j.Node.Node) || declares(j.member().AllFiles(), wanted.Path) || declares(j.Secrets, wanted.Path) {
		return err
	}
	present, err := j.host.ReadFile(ctx, wanted.Path)
	if err != nil || !j.isUpgrading() && (string(present) == wanted.Content || !strings.Contains(string(present), "sandbox_image")) {
		return err
	}
	if err := j.host.WriteFile(ctx, wanted); err != nil {
		return err
	}
	return j.host.Systemctl(ctx, "restart", "containerd.service")
}
