package lifecycle

import (
	"context"
	"maps"
	"slices"

	"github.com/liveboot/terraform-provider-liveboot/internal/addon/keepalived"
	"github.com/liveboot/terraform-provider-liveboot/internal/addon/upkeep"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/bootserver"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/flatcar"
	"github.com/liveboot/terraform-provider-liveboot/internal/kubeadm"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// fetchExtensions has the boot server download them while the machine tests itself.
// The node may not need them all, so a failure is left for installExtensions to meet.
func (j *job) fetchExtensions(ctx context.Context) error {
	for name := range j.Cluster.ExtensionsOf(j.Role) {
		if _, err := j.offerExtension(ctx, name); err != nil && ctx.Err() != nil {
			return err
		} else if err != nil {
			j.log.DebugContext(ctx, "an extension could not be fetched ahead", "error", err)
		}
	}
	return nil
}

func (j *job) installExtensions(ctx context.Context) error {
	wanted := j.Cluster.ExtensionsOf(j.Role)
	for name := range j.status.Extensions {
		if wanted[name] == "" {
			if err := j.host.DropExtension(ctx, name); err != nil {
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
	download, err := j.offerExtension(ctx, name)
	if err != nil || j.status.Extensions[name] == download.SHA256 {
		return err
	}
	return j.host.PutExtension(ctx, name, download.URL, download.SHA256)
}

func (j *job) offerExtension(ctx context.Context, name string) (bootserver.Download, error) {
	return j.site.config.Boot.Offer(ctx, bootserver.Asset{Extension: new(flatcar.ExtensionOf(j.Cluster, j.Node.Node, name))}, j.ip.String())
}

func (j *job) pushFiles(ctx context.Context) error {
	files, err := j.files()
	if err != nil {
		return err
	}
	if err := j.host.PutFiles(ctx, files); err != nil {
		return err
	}
	if err := j.noteRevision(ctx); err != nil || j.hasSecrets {
		return err
	}
	return j.host.PutSecrets(ctx, j.Secrets)
}

// files adds liveboot's own to the user's, who may declare some of them instead.
func (j *job) files() ([]spec.File, error) {
	files := j.member().AllFiles()
	more, err := j.puppetFiles()
	if err == nil && j.isController() {
		var controller []spec.File
		controller, err = j.controllerFiles()
		more = append(more, controller...)
	}
	for _, f := range more {
		files = withDefault(files, f)
	}
	return files, err
}

func declares(files []spec.File, path string) bool {
	return slices.ContainsFunc(files, func(f spec.File) bool { return f.Path == path })
}

func withDefault(files []spec.File, f spec.File) []spec.File {
	if declares(files, f.Path) {
		return files
	}
	return append(files, f)
}

func (j *job) controllerFiles() ([]spec.File, error) {
	config, err := kubeadm.InitConfig(j.kubeadmNode())
	if err != nil {
		return nil, err
	}
	files, err := upkeep.Files(j.Cluster, config)
	if err != nil || !j.Cluster.VirtualIP.IsValid() {
		return files, err
	}
	link, err := j.identity.LinkWith(j.ip)
	if err != nil {
		return nil, err
	}
	more, err := keepalived.Files(j.Cluster, link.Name)
	return append(files, more...), err
}

func (j *job) startTimers(ctx context.Context) error { return j.host.StartTimers(ctx) }

func (j *job) hadKeepalived() bool { return j.status.Extensions[spec.KeepalivedExtension] != "" }

// reloadKeepalived stops one whose extension has gone, or it would keep the address.
func (j *job) reloadKeepalived(ctx context.Context) error {
	if j.record.Extensions[spec.KeepalivedExtension] == "" {
		// Without its unit file, systemd knows of it only while it runs.
		_ = j.host.Systemctl(ctx, "stop", keepalived.Service)
		return ctx.Err()
	}
	return j.host.Systemctl(ctx, "try-reload-or-restart", keepalived.Service)
}
