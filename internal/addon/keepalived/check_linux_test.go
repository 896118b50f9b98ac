package keepalived_test

import (
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os/exec"
	"runtime"
	"syscall"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/addon/keepalived"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
	"github.com/liveboot/terraform-provider-liveboot/internal/testenv"
)

func TestWhoMayHoldTheAddress(t *testing.T) {
	testenv.Root(t)
	testenv.Tool(t, "curl")
	testenv.Tool(t, "ss")
	for name, c := range map[string]struct {
		controllers, status int
		etcd, may           bool
	}{
		"ready":                     {3, http.StatusOK, true, true},
		"closed to strangers":       {3, http.StatusUnauthorized, true, true},
		"not ready":                 {3, http.StatusInternalServerError, true, false},
		"yet to notice etcd's stop": {3, http.StatusOK, false, false},
		"the same, with no other":   {1, http.StatusOK, false, true},
	} {
		t.Run(name, func(t *testing.T) {
			enterNewNetwork(t)
			api := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(c.status) }))
			defer api.Close()
			if c.etcd {
				listener, err := net.Listen("tcp", "127.0.0.1:2379")
				if err != nil {
					t.Fatal(err)
				}
				defer listener.Close()
			}
			cluster := spec.Cluster{VirtualIP: netip.MustParseAddr("10.0.1.1"), ControllerAddresses: []string{"c1", "c2", "c3"}[:c.controllers]}
			cluster.Endpoint.Port = api.Listener.Addr().(*net.TCPAddr).Port
			files, err := keepalived.Files(cluster, "eth0")
			if err != nil {
				t.Fatal(err)
			}
			if output, err := exec.CommandContext(t.Context(), "sh", "-c", files[0].Content).CombinedOutput(); (err == nil) != c.may {
				t.Errorf("the check ended with %v: %s", err, output)
			}
		})
	}
}

// enterNewNetwork leaves the test's thread locked, so that the thread ends with it.
func enterNewNetwork(t *testing.T) {
	t.Helper()
	runtime.LockOSThread()
	if err := syscall.Unshare(syscall.CLONE_NEWNET); err != nil {
		t.Fatal(err)
	}
	if err := exec.CommandContext(t.Context(), testenv.Tool(t, "ip"), "link", "set", "lo", "up").Run(); err != nil {
		t.Fatal(err)
	}
}
