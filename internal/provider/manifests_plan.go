package provider

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/liveboot/terraform-provider-liveboot/internal/manifests"
	"github.com/liveboot/terraform-provider-liveboot/internal/notice"
	"github.com/liveboot/terraform-provider-liveboot/internal/plan"
)

// ModifyPlan asks nothing of the cluster.
func (r *manifestsResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	diags := &resp.Diagnostics
	if req.Plan.Raw.IsNull() {
		mark{Intent: intentRemove}.write(ctx, resp.Private, diags)
		if _, old := storedManifests(ctx, req.State, diags); !old.KeepOnDestroy {
			warnOfSpared(diags, old.Name, manifests.Spared(old.Objects, nil, old.AllowDelete))
		}
		return
	}
	d := newDecoder(diags)
	m, set, hooks := plannedManifests(ctx, d, req.Plan, req.Config)
	if diags.HasError() {
		return
	}
	// Only the second call of a replacement inherits an owner.
	planned := mark{Intent: intentUpdate, Owner: rand.Text()}
	if req.State.Raw.IsNull() {
		planned = mark{Intent: intentCreate, Name: set.Name, Cluster: set.Cluster.ID}
	}
	r.claim(diags, cmp.Or(planned.Owner, readMark(ctx, req.Private).Owner, rand.Text()), set)
	planned.write(ctx, resp.Private, diags)

	if !req.State.Raw.IsNull() {
		prior, old := storedManifests(ctx, req.State, diags)
		if req.Plan.Raw.Equal(req.State.Raw) && len(prior.Drift.Elements()) == 0 {
			return
		}
		if !prior.Generation.IsNull() {
			m.Generation = prior.Generation
		}
		if d.has("manifests", "secret_manifests_wo", "namespace", "allow_delete") {
			warnOfSpared(diags, set.Name, manifests.Spared(old.Objects, set.Objects, set.AllowDelete))
		}
	}
	if len(hooks) > 0 {
		warn(diags, "manifests "+set.Name, []notice.Warning{notice.Warn("some Helm hooks are left out",
			"These are for a chart's tests, rollback or removal, and Helm would not install them either: %s.", joinRefs(hooks))})
	}
	m.setStatus(plan.InSync)
	m.Status = types.StringUnknown()
	diags.Append(resp.Plan.Set(ctx, m)...)
}

func warnOfSpared(diags *diag.Diagnostics, name string, spared []manifests.Ref) {
	if len(spared) > 0 {
		warn(diags, "manifests "+name, []notice.Warning{notice.Warn("objects will be left in the cluster",
			"%s. To have them deleted, with all that they hold, name their kinds in allow_delete; before a destroy, apply that first.", joinRefs(spared))})
	}
}

// manifestClaims is what the manifests of one run know of each other.
type manifestClaims struct {
	// holders has a holder for each manifestClaim.
	holders sync.Map
	// replaced has the claim on the name of each set whose successor is about to be created.
	replaced sync.Map
}

// A manifestClaim is on a name or on an object.
type manifestClaim struct {
	cluster, name string
	object        manifests.Ref
}

func nameClaim(set manifests.Set) manifestClaim {
	return manifestClaim{cluster: set.Cluster.ID, name: set.Name}
}

// claim refuses two resources that have one name or one object. What the plan cannot know, the apply finds.
func (r *manifestsResource) claim(diags *diag.Diagnostics, owner string, set manifests.Set) {
	if set.Cluster.ID == "" && r.session.claims.onlyPendingCluster().Name == "" {
		return
	}
	take := func(c manifestClaim) (other holder, taken bool) {
		first, _ := r.session.manifests.holders.LoadOrStore(c, holder{owner: owner, description: set.Name})
		other, _ = first.(holder)
		return other, other.owner != owner
	}
	if _, taken := take(nameClaim(set)); taken && set.Name != "" {
		diags.AddError("Two manifests have the same name", fmt.Sprintf("Two resources of one cluster are named %s, and would prune each other's objects. Rename one.", set.Name))
		return
	}
	for _, o := range set.Objects {
		if other, taken := take(manifestClaim{cluster: set.Cluster.ID, object: o.Ref}); taken {
			diags.AddError("Two manifests have the same object", fmt.Sprintf("Both %s and %s declare %s. Drop it from one of them.", other.description, set.Name, o.Ref))
			return
		}
	}
}
