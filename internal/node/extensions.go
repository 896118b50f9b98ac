package node

import (
	"context"
	"maps"
	"slices"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/bootserver"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/flatcar"
	"github.com/liveboot/terraform-provider-liveboot/internal/evidence"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/plan"
)

// fetchExtensions has the boot server download them while the machine tests itself.
// The node may not need them all, so a failure is left for installExtensions to meet.
func fetchExtensions(ctx context.Context, op *operation, o evidence.Observation) error {
	for name := range o.WantedExtensions() {
		if _, err := offerExtension(ctx, op, name); err != nil && ctx.Err() != nil {
			return err
		} else if err != nil {
			op.log.DebugContext(ctx, "an extension could not be fetched ahead", "error", err)
		}
	}
	return nil
}

func installExtensions(ctx context.Context, op *operation, o evidence.Observation) error {
	wanted, stored := o.WantedExtensions(), o.Login.Status.Extensions
	for name := range stored {
		if wanted[name] == "" {
			if err := op.do(ctx, nodeapi.DropExtension{Name: name}); err != nil {
				return err
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		// An update needs no mirror for what the node has. A replacement checks it.
		if op.Intent != plan.Create && stored[name] != "" && op.record.Extensions[name] == wanted[name] {
			continue
		}
		download, err := offerExtension(ctx, op, name)
		if err == nil && stored[name] != download.SHA256 {
			err = op.do(ctx, nodeapi.PutExtension{Name: name, URL: download.URL, SHA256: download.SHA256})
		}
		if err != nil {
			return err
		}
	}
	if maps.Equal(op.record.Extensions, wanted) {
		return nil
	}
	op.record.Extensions = wanted
	return op.saveRecord(ctx)
}

func offerExtension(ctx context.Context, op *operation, name string) (bootserver.Download, error) {
	o := op.Seen
	return op.r.Boot.Offer(ctx, bootserver.Asset{Extension: new(flatcar.ExtensionOf(o.Cluster, o.Node, name))}, o.IP.String())
}
