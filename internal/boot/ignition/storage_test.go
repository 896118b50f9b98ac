package ignition

import (
	"slices"
	"testing"

	"github.com/coreos/ignition/v2/config/v3_4/types"
	"github.com/google/go-cmp/cmp"

	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/persist"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func TestBootDataListsVolumesAndSeeds(t *testing.T) {
	c, n := plain()
	n.PersistPaths = []string{"/var/lib/nfs"}
	n.Volumes = []spec.Volume{{Name: "data", Path: "/data", Filesystem: "xfs", Transport: "nvme"}}
	n.IgnitionSnippets = []string{
		`{"ignition":{"version":"3.0.0"},"storage":{"files":[{"path":"/var/lib/app/b"},{"path":"/etc/motd"},{"path":"/var/lib/systemd/a"},{"path":"/var/lib/nfs/a"}]}}`,
		`{"ignition":{"version":"3.4.0"},"storage":{"files":[{"path":"/var/lib/app/b"},{"path":"/data/a"}],"links":[{"path":"/srv/a","target":"/etc"}],"directories":[{"path":"/srv/d"}]}}`,
	}
	files := parsed(t, c, n).Storage.Files
	i := slices.IndexFunc(files, func(f types.File) bool { return f.Path == persist.ConfigPath })
	config, err := persist.DecodeConfig([]byte(content(t, files[i].Contents)))
	check(t, err)
	if diff := cmp.Diff([]nodeapi.Mount{{Name: "data", Path: "/data"}}, config.Volumes); diff != "" {
		t.Errorf("volumes (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff([]string{"/data/a", "/srv/a", "/var/lib/app/b", "/var/lib/nfs/a"}, config.Seeds); diff != "" {
		t.Errorf("seeds (-want +got):\n%s", diff)
	}
}
