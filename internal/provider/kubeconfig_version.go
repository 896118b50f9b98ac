package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

var kubeconfigVersionPath = path.Root("kubeconfig_version")

func checkKubeconfigVersion(diags *diag.Diagnostics, u clusterUpdate) {
	if err := spec.CheckKubeconfigVersion(u.from.KubeconfigVersion, u.to.KubeconfigVersion); err != nil {
		diags.AddAttributeError(kubeconfigVersionPath, "Cannot lower kubeconfig_version of cluster "+u.from.Name, err.Error())
	}
}

// revoke comes before the state is saved, so that the next apply repeats one that fails.
func (r *clusterResource) revoke(ctx context.Context, c spec.Cluster, diags *diag.Diagnostics) {
	if c.KubeconfigVersion == 0 || !r.session.ready(diags) {
		return
	}
	warnings, err := r.session.site.RevokeKubeconfigs(ctx, c)
	warnOfCluster(diags, c, warnings)
	if err != nil {
		diags.AddAttributeError(kubeconfigVersionPath, "Cannot revoke the kubeconfigs of cluster "+c.Name, err.Error())
	}
}

// refreshRevocation takes kubeconfig_version out of the state while it is not in force, so that
// the plan sets it again. The spec keeps it, and so no node has anything to change.
func (r *clusterResource) refreshRevocation(ctx context.Context, m clusterModel, resp *resource.ReadResponse) {
	if m.Spec.IsNull() || r.session.site == nil {
		return
	}
	_, c, ok := storedCluster(ctx, resp.State, &resp.Diagnostics)
	if !ok || c.KubeconfigVersion == 0 {
		return
	}
	version := types.Int64Value(int64(c.KubeconfigVersion))
	// The nodes report a cluster that cannot be asked. An update that must fail would stand in the way of their repair.
	if holds, err := r.session.site.RevocationHolds(ctx, c); err == nil && !holds {
		version = types.Int64Null()
		resp.Diagnostics.AddAttributeWarning(kubeconfigVersionPath, "Cluster "+c.Name+": revoked kubeconfigs may work again",
			"The ClusterRoleBinding "+kube.AdminBinding+" is missing, edited, or from before the last revocation, as after a restore of etcd. An apply revokes them again.")
	}
	resp.Diagnostics.Append(resp.State.SetAttribute(ctx, kubeconfigVersionPath, version)...)
}
