package lifecycle

import (
	"context"
	"fmt"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/bootserver"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/flatcar"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/ignition"
	"github.com/liveboot/terraform-provider-liveboot/internal/persist"
	"github.com/liveboot/terraform-provider-liveboot/internal/sshconn"
)

// A node with enable_install netboots only to be installed. That boot opens the
// partition for its host keys and its record, and starts no kubelet.

func (j *job) installs() bool    { return j.Install }
func (j *job) isInstaller() bool { return j.Install && j.status.Live }
func (j *job) willInstall() bool { return j.Install && (j.needsBoot || j.status.Live) }
func (j *job) netboots() bool    { return !j.Install || j.needsBoot }

// prepareInstall finds out what it can while the node is still in service.
func (j *job) prepareInstall(ctx context.Context) error {
	if j.host != nil && j.status.State == persist.Open {
		if err := j.host.CheckInstall(ctx, j.InstallDisk, j.Consent); err != nil {
			return err
		}
	}
	_, err := j.offerDiskImage(ctx)
	return err
}

func (j *job) offerDiskImage(ctx context.Context) (bootserver.Download, error) {
	return j.site.config.Boot.Offer(ctx, bootserver.Asset{DiskImage: new(flatcar.ReleaseOf(j.Cluster, j.Node.Node))}, j.ip.String())
}

func (j *job) install(ctx context.Context) error {
	config, err := ignition.Render(j.Cluster, j.Node.Node)
	if err != nil {
		return err
	}
	image, err := j.offerDiskImage(ctx)
	if err != nil {
		return err
	}
	system := persist.System{
		URL: image.URL, SHA256: image.SHA256,
		Ignition: string(config), KernelArgs: ignition.InstalledKernelArgs(j.Cluster, j.Node.Node),
	}
	warnings, err := j.host.Install(ctx, system, j.InstallDisk, j.Consent)
	for _, warning := range warnings {
		j.warn("%s", warning)
	}
	return err
}

// bootFromDisk comes after the boot entry has gone. Firmware that tries the
// network first then gets no answer, and goes on to its disk.
func (j *job) bootFromDisk(ctx context.Context) error {
	defer j.hangUp()
	j.resetAt = time.Now()
	if j.bmc != nil {
		j.flush(ctx)
		return j.bmc.BootFromDisk(ctx)
	}
	return j.host.Reboot(ctx)
}

func (j *job) awaitInstalled(ctx context.Context) error {
	err := j.awaitFreshBoot(ctx, false)
	switch {
	case hasGivenUp(err):
		return fmt.Errorf("%w\nLook at the machine's console. Its firmware must try the OS's disk before any other, in the mode that boot_mode names", err)
	case err != nil:
		return err
	case j.status.State != persist.Open:
		return fmt.Errorf("the installed system has not opened the persistent partition: %s", j.status.Detail)
	case j.host.HostKey() != j.HostKey:
		return unexpectedKey(&sshconn.HostKeyError{Want: j.HostKey, Got: j.host.HostKey()})
	}
	return nil
}
