package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/bootserver"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/status"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func TestAccServeShowsProgress(t *testing.T) {
	if !isolated(t) {
		return
	}
	ctx, s := t.Context(), serve(t, t.TempDir())
	client, release := s.client(t), mirror(t, 100)
	must(t, client.Publish(ctx, entryOf(release, 2)))
	must(t, client.Publish(ctx, entryOf(release, 1)))
	discover(t, macOf(1))
	for _, path := range []string{"/ipxe?mac=52-54-00-00-00-01", kernelPath, "/ignition?mac=52-54-00-00-00-01"} {
		wantPage(t, path, http.StatusOK)
	}
	must(t, client.Note(ctx, macOf(1), "join the cluster"))

	var report status.Report
	must(t, json.Unmarshal([]byte(wantRun(t, 0, "status --json --directory "+s.directory)), &report))
	var got []string
	for _, m := range report.Machines {
		got = append(got, m.Name, string(m.State), m.Address)
		for _, e := range m.Timeline {
			got = append(got, e.Stage)
		}
	}
	if want := []string{"node-1", "booting", "127.0.0.1", "DHCP", "script", "kernel", "Ignition", "join the cluster", "node-2", "waiting", ""}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	wantPage(t, "/", http.StatusOK, "<html")
	wantPage(t, "/status", http.StatusOK, "<html")
	wantPage(t, "/metrics", http.StatusOK, `liveboot_machines{state="booting"} 1`, `liveboot_boot_stages_total{stage="dhcp"} 1`, "liveboot_healthy 1",
		`liveboot_http_requests_total{code="200",port="api",route="/v1/publish"} 2`)

	t.Setenv(bootserver.EnvToken, s.token(t))
	wantRun(t, 0, "status --url https://"+apiAddress, "node-1", "node-2", "join the cluster")
	t.Setenv(bootserver.EnvURL, apiAddress)
	wantRun(t, 0, "status node-1", "DHCP", "kernel", "join the cluster")
	wantRun(t, 0, "status 52-54-00-00-00-02", "node-2")
	wantRun(t, 1, "status node-3", `no entry for "node-3"`)

	// A dead server's directory must not show the server that has its port now.
	s.kill()
	serve(t, t.TempDir())
	wantRun(t, 1, "status --directory "+s.directory, "no boot server is running")
}

func TestAccServeNamesStrangersWithoutFloodingTheLog(t *testing.T) {
	if !isolated(t) {
		return
	}
	s := serve(t, t.TempDir())
	must(t, s.client(t).Publish(t.Context(), entryOf(mirror(t, 100), 1)))
	discover(t, append(slices.Repeat([]spec.MAC{macOf(2)}, 20), macOf(1))...)
	for n := 100; n < 300; n++ {
		wantPage(t, "/ipxe?mac="+string(macOf(n)), http.StatusNotFound)
	}
	wantPage(t, "/unknown", http.StatusOK, string(macOf(2)), "dhcp  20\n", string(macOf(299)))
	wantPage(t, "/metrics", http.StatusOK, `liveboot_unknown_machine_requests_total{protocol="http"} 200`)
	if log := s.kill(); strings.Count(log, string(macOf(2))) != 1 || strings.Count(log, "no entry") > 30 {
		t.Errorf("the log:\n%s", log)
	}
}

func TestStatusWatchesAnApplyFromItsWorkingDirectory(t *testing.T) {
	if !isolated(t) {
		return
	}
	t.Chdir(t.TempDir())
	ctx, stop := context.WithCancel(t.Context())
	output, screen := io.Pipe()
	ended := make(chan int, 1)
	go func() {
		defer screen.Close()
		ended <- run(ctx, "test", []string{"status", "--watch"}, screen, screen)
	}()
	lines := bufio.NewScanner(output)
	await := func(text string) {
		t.Helper()
		for lines.Scan() {
			if strings.Contains(lines.Text(), text) {
				return
			}
		}
		t.Fatalf("the watch ended before it showed %q", text)
	}
	await("no directory .liveboot")

	boot := bootserver.Embedded(bootserver.Config{IPXEDirectory: loaderDirectory(t), HTTPPort: 9090}, nil)
	must(t, boot.Listen(ctx))
	must(t, boot.Publish(ctx, entryOf(mirror(t, 100), 1)))
	await("node-1")
	must(t, boot.Note(ctx, macOf(1), "join the cluster"))
	await("join the cluster")
	wantRun(t, 0, "status", "node-1", "join the cluster")

	must(t, boot.Close())
	await("only while an apply")
	wantRun(t, 1, "status", "only while an apply")
	if stop(); <-ended != 0 {
		t.Error("an interrupt counted as a failure")
	}
}
