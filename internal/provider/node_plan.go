package provider

import (
	"context"
	"crypto/rand"
	"fmt"
	"reflect"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/ignition"
	"github.com/liveboot/terraform-provider-liveboot/internal/node"
	"github.com/liveboot/terraform-provider-liveboot/internal/plan"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// ModifyPlan runs for the plan, and again with all values known just before
// Create or Update. Those two can therefore save what was planned.
func (r *nodeResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	switch {
	case !requireCluster(ctx, &req, resp):
	case req.Plan.Raw.IsNull():
		mark{Intent: intentRemove}.write(ctx, resp.Private, &resp.Diagnostics)
		// State that cannot be read must not stop a destroy here.
		prior, old := r.decode(ctx, newDecoder(new(diag.Diagnostics)), req.State)
		r.planDeparture(&resp.Diagnostics, prior, old)
	case req.State.Raw.IsNull():
		r.planCreate(ctx, req, resp)
	default:
		r.planUpdate(ctx, req, resp)
	}
}

// planDeparture notes that a machine is to be erased, unless Delete will spare it.
func (r *nodeResource) planDeparture(diags *diag.Diagnostics, prior nodeModel, old spec.Managed) {
	if !old.IsForeign() && prior.Status.ValueString() != string(plan.Superseded) {
		r.session.claims.depart(diags, old)
	}
}

// planCreate plans a new node, a tainted one, or the new half of a replacement.
func (r *nodeResource) planCreate(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	d := newDecoder(&resp.Diagnostics)
	m, n := r.decode(ctx, d, req.Plan)
	// Only a replacement inherits an owner. Terraform drops the warnings of
	// this call then, so it must not use up the one about the boot server.
	owner := readMark(ctx, req.Private).Owner
	if owner == "" {
		owner = rand.Text()
		r.warnIfStranded(d, n)
	}
	planned := mark{Intent: intentCreate, MAC: n.MAC, Address: n.Address, Name: n.Name, NameUnknown: d.unknown["name"], Abandons: n.Consent.AbandonCluster}
	planned.write(ctx, resp.Private, d.diags)
	r.checkAgainstSite(d, owner, n)
	r.session.checkRecoveryKey(d, n, true)
	r.refuseRename(d.diags, planned)
	if n.Maintenance != "" {
		d.check(path.Root("maintenance"), node.ErrInMaintenance)
	}
	r.checkFit(d, n, nil)
	r.warnOfUnlistedMAC(ctx, d, spec.Managed{}, n)
	r.session.claims.checkMemberFit(d, spec.Managed{}, n)

	if d.has("mac") {
		m.ID = types.StringValue(string(n.MAC))
	}
	if d.hasBoot() {
		m.Ignition = d.render(n.Cluster, n.Node)
	}
	m.setStatus(plan.InSync)
	d.diags.Append(r.save(ctx, &resp.Plan, m)...)
}

// refuseRename knows the old node only from a refresh, and only by its MAC.
// Delete makes the same check for the plans that lack either.
func (r *nodeResource) refuseRename(diags *diag.Diagnostics, planned mark) {
	old, found := r.session.claims.refreshedOn(planned.MAC)
	if !found || diags.HasError() {
		return
	}
	if err := planned.checkName(old); err != nil {
		diags.AddAttributeError(path.Root("name"), fmt.Sprintf("Cannot change name of %s %s", old.Role, old.Name),
			fmt.Sprintf("%s\n\nThe machine with %s is %s in state, and a replacement keeps its persistent partition.", err, old.MAC, old.Name))
	}
}

func (r *nodeResource) planUpdate(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	d := newDecoder(&resp.Diagnostics)
	owner := rand.Text()
	mark{Intent: intentUpdate, Owner: owner}.write(ctx, resp.Private, d.diags)
	prior, old := r.decode(ctx, d, req.State)
	m, _ := r.load(ctx, req.Plan, d.diags)
	if d.diags.HasError() {
		return
	}
	n := old
	decodeNode(ctx, d, m, &n)
	r.checkAgainstSite(d, owner, n)

	if old.IsForeign() {
		r.planForeign(ctx, d, prior, m, resp)
		return
	}
	change := spec.Diff(old.Cluster, old.Node, n.Cluster, n.Node)
	r.session.checkRecoveryKey(d, n, change.Effect != spec.None)
	// A node that is left running may keep what it could not boot.
	var stored misfits
	if !change.Boots() {
		stored = r.misfits(old.Cluster, old.Node)
	}
	r.checkFit(d, n, stored)
	r.warnOfUnlistedMAC(ctx, d, old, n)
	r.session.claims.checkMemberFit(d, old, n)
	if n.MAC == old.MAC && movesController(old.Node, n.Address) {
		resp.RequiresReplace.Append(path.Root("address"))
		d.diags.AddAttributeWarning(path.Root("address"), "A new address replaces controller "+old.Name,
			"It leaves etcd, if the others can spare it, and its persistent partition is erased. Then it joins afresh at "+n.Address+".")
		r.warnIfStranded(d, n)
		return
	}
	if n.MAC != old.MAC && old.Maintenance != spec.SwitchedOff {
		r.planDeparture(d.diags, prior, old)
		resp.RequiresReplace.Append(path.Root("mac"))
		d.diags.AddAttributeWarning(path.Root("mac"), fmt.Sprintf("A new MAC moves %s %s to another machine", old.Role, old.Name),
			describeMove(prior, old, n))
		r.warnIfStranded(d, n)
		return
	}
	refuse(d.diags, old, change)
	if d.diags.HasError() {
		return
	}
	if describeMaintenance(d, old, n, change); n.Maintenance == "" {
		r.warn(d, old, change)
		if change.Effect == spec.Reboot || change.Touches("boot_cache") {
			r.warnIfStranded(d, n)
		}
		describeEdit(d, old, n, change)
		warnOfVolumes(d, old, n)
	}

	m.findingsModel, m.Disk = prior.after(change, len(d.unknown) > 0), prior.Disk
	planMaintenance(d, &m, old, n)
	if m.BootedFrom = prior.BootedFrom; m.CertificatesExpire.IsUnknown() {
		m.BootedFrom = types.StringUnknown()
	}
	m.Ignition = planIgnition(d, prior.Ignition, old, n)
	if differsOnlyInOtherPools(d, old, n) {
		m.Cluster = prior.Cluster
	}
	d.diags.Append(r.save(ctx, &resp.Plan, m)...)
	keepImportedSpelling(ctx, req, resp, nodeDiffers(change, old, n))
}

func nodeDiffers(change spec.Change, old, n spec.Managed) func(attribute string) bool {
	return func(attribute string) bool {
		return change.Touches(attribute) || attribute == "cluster" && old.Cluster.Encode() != n.Cluster.Encode()
	}
}

// planForeign plans to record the declaration, and nothing more.
func (r *nodeResource) planForeign(ctx context.Context, d *decoder, prior, m nodeModel, resp *resource.ModifyPlanResponse) {
	// The framework makes computed values unknown only if something differs.
	changes := m.Ignition.IsUnknown()
	m.findingsModel, m.Disk, m.Ignition, m.BootedFrom = prior.findingsModel, prior.Disk, prior.Ignition, prior.BootedFrom
	d.diags.Append(r.save(ctx, &resp.Plan, m)...)
	if changes {
		d.diags.AddWarning(prior.Name.ValueString()+" is only observed",
			"liveboot did not build this machine, so this update changes the state alone. To convert the node, set allow_wipe = true and taint it.")
	}
}

// warnIfStranded is for a node that needs a boot server at every restart. Only the apply learns that a machine cannot have a cache.
func (r *nodeResource) warnIfStranded(d *decoder, n spec.Managed) {
	if !n.Install && !n.AllowsBootCache() {
		r.session.warnIfEmbedded(d.diags)
	}
}

// checkAgainstSite holds the checks that need more than one resource's own
// configuration, and so cannot be part of validation.
func (r *nodeResource) checkAgainstSite(d *decoder, owner string, n spec.Managed) {
	r.session.claims.add(d, owner, n)
	if r.session.site != nil && d.has("bmc") && n.BMC != nil {
		d.check(path.Root("bmc"), r.session.checkLogin(*n.BMC))
	}
}

// planIgnition keeps the stored config unless the edit changes what this
// release renders. A new release that renders otherwise thus plans nothing.
func planIgnition(d *decoder, stored types.String, old, n spec.Managed) types.String {
	if !d.hasBoot() {
		return types.StringUnknown()
	}
	// Most plans change no node, and rendering is the bulk of what one would cost.
	if reflect.DeepEqual(old, n) {
		return stored
	}
	rendered := d.render(n.Cluster, n.Node)
	if before, err := ignition.Render(old.Cluster, old.Node); err == nil && string(before) == rendered.ValueString() {
		return stored
	}
	return rendered
}

func refuse(diags *diag.Diagnostics, old spec.Managed, change spec.Change) {
	for _, reason := range change.Reasons {
		if reason.Effect != spec.Refused {
			continue
		}
		summary := fmt.Sprintf("Cannot change %s of %s %s", reason.Attribute, old.Role, old.Name)
		if reason.Attribute == "cluster" {
			// The rest would only list how the other cluster differs.
			diags.AddAttributeError(path.Root("cluster"), summary, reason.Text+"\n\n"+replacedClusterAdvice(old)+
				" Mark the node with terraform taint, since -replace stops at this error. To destroy everything instead, add -refresh=false.")
			return
		}
		diags.AddAttributeError(path.Root(reason.Attribute), summary, reason.Text)
	}
}

func replacedClusterAdvice(old spec.Managed) string {
	if old.IsHosted() {
		return "If the cluster is replaced on purpose, run kubeadm reset on the host, and replace the node too."
	}
	return fmt.Sprintf("If the cluster is replaced on purpose, the node must be replaced too, with abandon_cluster = %q, which erases its persistent partition.", old.Cluster.ID)
}

func (r *nodeResource) warn(d *decoder, old spec.Managed, change spec.Change) {
	node := string(old.Role) + " " + old.Name
	if change.Effect == spec.Reboot {
		d.diags.AddWarning("This update reboots "+node,
			change.Explain(spec.Reboot)+"\n\nThe node is drained, boots a fresh OS and rejoins. Its persistent partition is kept.")
	}
	if change.Effect == spec.Reinstall {
		d.diags.AddWarning("This update reinstalls "+node,
			change.Explain(spec.Reinstall)+"\n\nThe node is drained, netboots, has the OS written to its disk and rejoins. Its persistent partition is kept, and its root filesystem is not.")
	}
	if unknown := d.unknownAmong(disruptiveAttributes); len(unknown) > 0 {
		detail := "Not known until the apply: " + strings.Join(unknown, ", ") + ". A value that turns out to be unchanged has no effect, but a new value may reboot the node. " +
			"If it is refused, or is a new MAC, the apply stops before it touches the machine."
		if d.unknown["cluster"] {
			detail += "\n\n" + replacedClusterAdvice(old)
		}
		d.diags.AddWarning("This update may reboot "+node, detail)
	}
	for _, reason := range change.Reasons {
		switch reason.Attribute {
		case "kubernetes_version":
			detail := "The node is drained, and kubeadm upgrades it from Kubernetes " + old.Cluster.KubernetesVersion + "."
			if old.Role == spec.Controller {
				detail += " It saves a snapshot of etcd first."
			}
			d.diags.AddWarning("This update upgrades "+node, detail)
		case "persist_disk":
			d.diags.AddAttributeWarning(path.Root("persist_disk"), "The persistent partition of "+node+" does not move", reason.Text)
		case "persist_size":
			d.diags.AddAttributeWarning(path.Root("persist_size"), "The persistent partition of "+node+" keeps its size", reason.Text)
		}
	}
}
