package node

import (
	"context"
	"errors"
	"slices"

	"github.com/liveboot/terraform-provider-liveboot/internal/addon"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/ignition"
	"github.com/liveboot/terraform-provider-liveboot/internal/evidence"
	"github.com/liveboot/terraform-provider-liveboot/internal/kubeadm"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/plan"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func addonNode(o evidence.Observation) addon.Node {
	link, _ := o.Login.Identity.LinkWith(o.IP) // an add-on that needs it says so
	return addon.Node{Managed: o.Managed, Link: link.Name, Status: o.Login.Status}
}

func (op *operation) hookSteps(stage addon.Stage) (steps []step) {
	for _, a := range op.r.Addons {
		for _, hook := range a.Hooks(addonNode(op.Seen), stage) {
			// What runs on a node that has joined may leave a reading.
			op.outdated = op.outdated || stage == addon.AfterJoin
			steps = append(steps, hookStep(hook))
		}
	}
	return steps
}

func hookStep(hook addon.Hook) step {
	return step{plan.Step(hook.Name), func(ctx context.Context, op *operation, _ evidence.Observation) error {
		warnings, err := hook.Run(ctx, op.session)
		op.warn(warnings...)
		return err
	}}
}

// declaredFiles adds the add-ons' files to the user's, who may declare some of them instead.
func declaredFiles(op *operation, o evidence.Observation, firstRelease bool) (files []spec.File, err error) {
	n := addonNode(o)
	if n.FirstRelease = firstRelease; o.IsController() {
		if n.KubeadmConfig, err = kubeadm.InitConfig(plan.KubeadmNode(o)); err != nil {
			return nil, err
		}
	}
	files = o.Pooled().AllFiles()
	if policy := kubeadm.AuditPolicy(); o.IsController() && !declares(files, policy.Path) {
		files = append(files, policy)
	}
	for _, a := range op.r.Addons {
		more, err := a.Files(n)
		if err != nil {
			return nil, err
		}
		for _, f := range more {
			if !declares(files, f.Path) {
				files = append(files, f)
			}
		}
	}
	return files, nil
}

func declares(files []spec.File, path string) bool {
	return slices.ContainsFunc(files, func(f spec.File) bool { return f.Path == path })
}

func pushFiles(ctx context.Context, op *operation, o evidence.Observation) error {
	files, err := declaredFiles(op, o, false)
	if err != nil {
		return err
	}
	if err := op.do(ctx, nodeapi.PutFiles{Files: files}); err != nil || op.record.Revision >= nodeapi.Revision {
		return err
	}
	// A new node's record is saved when it joins.
	if op.record.Revision = nodeapi.Revision; !op.record.Joined {
		return nil
	}
	return op.saveRecord(ctx)
}

func pushSecrets(ctx context.Context, op *operation, o evidence.Observation) error {
	if err := op.do(ctx, nodeapi.PutFiles{Files: op.req.Secrets, Secret: true}); err != nil || op.record.Declared.SecretsVersion == o.SecretsVersion {
		return err
	}
	op.record.Declared.SecretsVersion = o.SecretsVersion
	return op.saveRecord(ctx)
}

// updatePrograms replaces those of an earlier release while the node runs. It goes by what the
// node was last given, since the rest of this run's changes may have to wait for a drain.
func updatePrograms(ctx context.Context, op *operation, o evidence.Observation) error {
	if err := op.do(ctx, nodeapi.PutPrograms{}); err != nil {
		return err
	}
	record, applied := o.Record(), o
	applied.Cluster, applied.Node = record.Cluster, record.Declared
	if slices.Contains(o.Login.Identity.Addresses, record.IP) {
		applied.IP = record.IP
	}
	files, err := declaredFiles(op, applied, true)
	if err != nil {
		return err
	}
	// A file of the user's that cannot be put in place holds up no other, and this run may be the one that drops it.
	if err := op.do(ctx, nodeapi.PutFiles{Files: files}); errors.As(err, new(*nodeapi.FailedError)) {
		op.log.DebugContext(ctx, "not all of the files that were last declared are in place", "error", err)
	} else if err != nil {
		return err
	}
	for _, hook := range op.hookSteps(addon.AfterPrograms) {
		if err := hook.run(ctx, op, o); err != nil {
			return err
		}
	}
	return nil
}

// setPauseImage keeps containerd to the image that kubeadm lists, unless its settings
// are the user's. The first release's wait for an upgrade. A restart of containerd
// ends no container.
func setPauseImage(ctx context.Context, op *operation, o evidence.Observation) error {
	if declares(slices.Concat(o.Pooled().AllFiles(), op.req.Secrets), ignition.ContainerdPath) {
		return nil
	}
	present, err := op.session.ReadFile(ctx, ignition.ContainerdPath)
	if err != nil {
		return err
	}
	// An upgrade that was cut short may have left out only the restart.
	upgrades := slices.Contains(op.Done, plan.Upgrade)
	config, logins := nodeapi.CutLogins(string(present))
	content, ours := ignition.WithPauseImage(config, o.Cluster, upgrades)
	if !ours || content == config && !upgrades {
		return nil
	}
	file := spec.File{Path: ignition.ContainerdPath, Mode: 0o644, Content: nodeapi.WithLogins(content, logins)}
	if logins != "" {
		file.Mode = 0o600
	}
	return op.do(ctx, nodeapi.WriteFile{File: file}, nodeapi.Systemctl{Verb: "restart", Unit: "containerd.service"})
}
