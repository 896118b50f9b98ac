package node

import (
	"context"
	"errors"
	"slices"

	"github.com/liveboot/terraform-provider-liveboot/internal/cluster"
	"github.com/liveboot/terraform-provider-liveboot/internal/disruption"
	"github.com/liveboot/terraform-provider-liveboot/internal/evidence"
	"github.com/liveboot/terraform-provider-liveboot/internal/keyring"
	"github.com/liveboot/terraform-provider-liveboot/internal/notice"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
	"github.com/liveboot/terraform-provider-liveboot/internal/wait"
)

// giveKeys comes before an API server is told to read liveboot's keys. It changes how no Secret is written.
func giveKeys(ctx context.Context, op *operation, o evidence.Observation) error {
	return wait.GraceWhile(ctx, op.controllerAtWork, func() error {
		ring, isItsOwn, err := op.r.Clusters.RingLike(ctx, o.Cluster, op.session)
		if err != nil || isItsOwn {
			return err
		}
		op.outdated = true
		return cluster.WriteRing(ctx, op.session, ring)
	})
}

// makeKeys is for the controller that starts a cluster. An earlier attempt may have written Secrets already.
func makeKeys(ctx context.Context, op *operation, o evidence.Observation) error {
	if _, found, err := cluster.ReadRing(ctx, op.session); err != nil || found || !o.Cluster.EncryptsSecrets() {
		return err
	}
	return cluster.WriteRing(ctx, op.session, keyring.New(o.Cluster.SecretsKeyVersion))
}

// restoreKeys writes a backup's. One that has none for Secrets is of a cluster that stored them in the clear, or under the user's own.
func restoreKeys(ctx context.Context, op *operation, c spec.Cluster, keys []spec.File) (err error) {
	isRing := func(f spec.File) bool { return f.Path == keyring.Path }
	var ring keyring.Ring
	i := slices.IndexFunc(keys, isRing)
	if i >= 0 {
		ring, err = keyring.Parse([]byte(keys[i].Content))
	}
	if err == nil && (i >= 0 || c.EncryptsSecrets()) {
		err = cluster.WriteRing(ctx, op.session, ring)
	}
	if err != nil {
		return err
	}
	return writeFiles(ctx, op, slices.DeleteFunc(slices.Clone(keys), isRing))
}

// encryptSecrets is work on all controllers, which falls to the first that finds the others ready for it.
func encryptSecrets(ctx context.Context, op *operation, o evidence.Observation) error {
	ordered := op.Before.Cluster.SecretsKeyVersion != o.Cluster.SecretsKeyVersion
	err := takeLeasedTurn(ctx, op, disruption.Disrupting)
	if err == nil {
		err = op.r.Clusters.Encrypt(ctx, o.Cluster, func(text string) { op.say(ctx, text) }, op.warn)
	}
	switch {
	case err == nil, errors.Is(err, cluster.ErrNotRestarted):
		return nil
	case ordered || ctx.Err() != nil:
		return err
	}
	// The node itself is sound, and a failure would taint a new one. The drift stays.
	op.warn(notice.Warn("Secrets are not all encrypted with the present key yet", "%v", err))
	return nil
}
