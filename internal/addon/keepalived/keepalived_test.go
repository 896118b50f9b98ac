package keepalived_test

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/addon/keepalived"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func TestFiles(t *testing.T) {
	c := spec.Cluster{VirtualIP: netip.MustParseAddr("10.0.1.0")}
	c.Endpoint.Port = 8443
	files, err := keepalived.Files(c, "bond0")
	if err != nil {
		t.Fatal(err)
	}
	contents := map[string]string{}
	for _, f := range files {
		contents[f.Path] = f.Content
	}
	for path, want := range map[string]string{
		"/var/liveboot/bin/check-api":     "https://localhost:8443/readyz",
		"/etc/keepalived/keepalived.conf": "interface bond0\n  virtual_router_id 255\n",
		// Of a unit's drop-ins the last by name wins, and the extension's is 10-keepalived.conf.
		"/etc/systemd/system/keepalived.service.d/20-liveboot.conf": "ExecStart=\nExecStart=keepalived ",
	} {
		if !strings.Contains(contents[path], want) {
			t.Errorf("%s lacks %q:\n%s", path, want, contents[path])
		}
	}
}
