package node

import (
	"context"
	"maps"

	"github.com/liveboot/terraform-provider-liveboot/internal/disruption"
	"github.com/liveboot/terraform-provider-liveboot/internal/evidence"
	"github.com/liveboot/terraform-provider-liveboot/internal/kubeadm"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/plan"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// noteInputs records what kubeadm's files are written from.
func noteInputs(op *operation) {
	n := plan.KubeadmNode(op.Seen)
	op.record.KubeadmDigest, op.record.EtcdDigest = kubeadm.Digest(n), kubeadm.EtcdDigest(n)
	op.record.IP, op.record.Upgrade = n.IP, ""
}

// noteChecksums takes files, as they are now, to be current.
func noteChecksums(ctx context.Context, op *operation, paths ...string) error {
	sums, err := op.session.Checksums(ctx, paths)
	if err != nil {
		return err
	}
	// An observation may share the old map.
	generated := map[string]string{}
	maps.Copy(generated, op.record.Generated)
	maps.Copy(generated, sums)
	op.record.Generated = generated
	return nil
}

// checkpoint lets the node go back to its present settings, if its components work with them.
func checkpoint(ctx context.Context, op *operation, o evidence.Observation) error {
	// A controller whose Node is not Ready, as with no network plugin, may have been in service all the same.
	if o.IsController() && op.Decision.Boots && (op.Verdict.WasReady || op.ticket.Activity() == disruption.Disrupting) {
		giveControlPlaneTime(ctx, op)
	}
	return op.kubeadm(ctx, nodeapi.Checkpoint)
}

// rewriteKubeadm is for files that came from other inputs, or have been changed since.
func rewriteKubeadm(ctx context.Context, op *operation, o evidence.Observation) error {
	if err := plan.CheckRevived(o); err != nil {
		return err
	}
	if o.IsController() {
		harm := disruption.RestartsServices
		// The guard comes next. To wait for it with a turn in hand would keep a missing member from joining.
		if plan.RewritesEtcd(o) || plan.GuardsEtcd(op.Situation) {
			harm = disruption.RestartsEtcd
		}
		if err := retakeTurn(ctx, op, harm); err != nil {
			return err
		}
	}
	// A rewrite that fails leaves its certificates behind, so even a revert must write them again.
	if op.record.KubeadmDigest = ""; o.IsController() && plan.RewritesEtcd(o) {
		op.record.EtcdDigest = ""
	}
	if err := op.saveRecord(ctx); err != nil {
		return err
	}
	// It goes first: a kubelet that starts while its API server has no etcd takes minutes to start any pod.
	if o.IsController() && plan.RewritesEtcd(o) {
		if err := op.kubeadm(ctx, nodeapi.RewriteEtcd); err != nil {
			return err
		}
		// etcd is not rolled back with the other components, as a new version may have changed its data.
		if err := noteChecksums(ctx, op, nodeapi.EtcdManifest); err != nil {
			return err
		}
		op.record.Etcd.Guarded, op.record.EtcdDigest = true, kubeadm.EtcdDigest(plan.KubeadmNode(o))
		if err := op.saveRecord(ctx); err != nil {
			return err
		}
	}
	ca, err := op.session.ReadFile(ctx, nodeapi.ClusterCA)
	if err != nil {
		return err
	}
	content, err := kubeadm.KubeletKubeconfig(kubeletServer(o), ca)
	if err != nil {
		return err
	}
	if err := op.do(ctx, nodeapi.WriteFile{File: spec.File{Path: nodeapi.KubeletKubeconfig, Content: string(content), Mode: 0o600}}); err != nil {
		return err
	}
	if err := op.kubeadm(ctx, nodeapi.RewriteKubelet); err != nil {
		return err
	}
	if o.IsController() {
		if err := rewriteControlPlane(ctx, op, o); err != nil {
			return err
		}
	}
	if err := noteChecksums(ctx, op, nodeapi.GeneratedFiles(o.Role)...); err != nil {
		return err
	}
	noteInputs(op)
	op.outdated = true
	return op.saveRecord(ctx)
}

// kubeletServer is a controller's own API server, which is never older than its kubelet.
func kubeletServer(o evidence.Observation) string {
	if o.IsController() {
		return o.Cluster.Endpoint.On(o.IP.String())
	}
	return o.Cluster.Endpoint.String()
}

func rewriteControlPlane(ctx context.Context, op *operation, o evidence.Observation) error {
	if err := op.kubeadm(ctx, nodeapi.RewriteControlPlane); err != nil {
		return err
	}
	if err := awaitControlPlane(ctx, op, o); err != nil {
		return err
	}
	return op.kubeadm(ctx, nodeapi.Upload)
}
