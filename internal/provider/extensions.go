package provider

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func decodeExtensions(d *decoder, p path.Path, v types.Map, into *map[string]string) {
	dictionary(d, p, v, spec.ParseExtensionName, spec.ParseExtensionVersion, into)
	d.check(p, spec.CheckCount("extensions", len(v.Elements()), spec.MaxExtensions))
}

// warnOfPoolExtensions tells a host that it gets none, whenever its pool's are new to it.
func warnOfPoolExtensions(d *decoder, old, n spec.Managed) {
	extensions := n.Cluster.Pools[n.Pool].Extensions
	if len(extensions) > 0 && !maps.Equal(extensions, old.Cluster.Pools[old.Pool].Extensions) {
		d.diags.AddAttributeWarning(path.Root("pool"), "The extensions of pool "+n.Pool+" do not reach "+describe(d, n),
			fmt.Sprintf("System extensions are for Flatcar, and this host runs an OS of its own. If it needs %s, install that with before_join or Puppet.",
				strings.Join(slices.Sorted(maps.Keys(extensions)), ", ")))
	}
}
