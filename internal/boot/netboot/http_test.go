package netboot

import (
	"net/http"
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/flatcar"
)

func TestMatchboxsURLsAreAnswered(t *testing.T) {
	l, base := startOnLoopback(t)
	for path, want := range map[string]string{
		"/boot.ipxe":   "/ipxe?mac=",
		"/boot.ipxe.0": "/ipxe?mac=",
		"/ipxe?uuid=16e7d8a7-bfa9-428b-9117-363341bb330b&mac=52-54-00-00-00-0a&domain=&hostname=&serial=To%20Be;100%&arch=x86_64": "\nboot\n",
		"/ignition?uuid=&mac=52-54-00-00-00-0a":          ignitionConfig,
		"/ignition?mac=52:54:00:00:00:0A&os=installed":   ignitionConfig,
		"/ignition?mac=52%3A54%3A00%3A00%3A00%3A0a":      ignitionConfig,
		"/ignition?mac=5254.0000.000a":                   ignitionConfig,
		"/assets/flatcar/4593.2.5/" + flatcar.KernelFile: contentOf(flatcar.KernelFile),
		"/assets/flatcar/4593.2.5/" + flatcar.InitrdFile: contentOf(flatcar.InitrdFile),
	} {
		if code, body := fetch(t, http.MethodGet, base+path, nil); code != http.StatusOK || !strings.Contains(body, want) {
			t.Errorf("%s gave %d %.60q", path, code, body)
		}
	}
	for _, path := range []string{"1.0.0/" + flatcar.KernelFile, "4593.2.5/ipxe.iso", "4593.2.5/" + configInitrd} {
		if code, _ := fetch(t, http.MethodGet, base+"/assets/flatcar/"+path, nil); code != http.StatusNotFound {
			t.Errorf("%s gave %d", path, code)
		}
	}
	for alias, name := range map[string]string{"undionly.kpxe.0": "undionly.kpxe", "ipxe.efi": "snponly.efi"} {
		if got, err := tftpGet(tftpClient(t, l), alias); got != contentOf(name) {
			t.Errorf("%s gave %d bytes, %v", alias, len(got), err)
		}
	}
}

func TestNoClientsTextBecomesALabel(t *testing.T) {
	_, base := startOnLoopback(t)
	for _, method := range []string{http.MethodGet, http.MethodConnect, "MARKER"} {
		for _, path := range []string{"/marker", "/status/marker", "/loaders/marker", "/a/../marker", "/ipxe?mac=marker"} {
			fetch(t, method, base+path, nil)
		}
	}
	_, metrics := fetch(t, http.MethodGet, base+"/metrics", nil)
	wantText(t, metrics, `liveboot_http_requests_total{code="404",port="http",route="/loaders/{name}"} 1`)
	if strings.Contains(strings.ToLower(metrics), "marker") {
		t.Error(metrics)
	}
}

func TestAConfigCanBeFetchedInPart(t *testing.T) {
	_, base := startOnLoopback(t)
	code, part := fetch(t, http.MethodGet, base+"/ignition?mac=52-54-00-00-00-0a", http.Header{"Range": {"bytes=2-9"}})
	if code != http.StatusPartialContent || part != "ignition" {
		t.Errorf("got %d %q", code, part)
	}
}

// UEFI firmware sizes its buffer by the answer to HEAD.
func TestHEADGivesALoadersLength(t *testing.T) {
	_, base := startOnLoopback(t)
	response, err := http.Head(base + "/loaders/snponly.efi")
	must(t, err)
	defer response.Body.Close()
	if response.ContentLength != int64(len(contentOf("snponly.efi"))) {
		t.Errorf("got %d", response.ContentLength)
	}
}

func TestOnlyABootGivesAMachineItsAddress(t *testing.T) {
	l, base := startOnLoopback(t)
	const config = "/ignition?mac=52-54-00-00-00-0a"
	for _, step := range []struct {
		paths []string
		known bool
	}{{[]string{config, config}, false}, {[]string{images + flatcar.InitrdFile, config}, true}} {
		for _, path := range step.paths {
			fetch(t, http.MethodGet, base+path, nil)
		}
		if got := l.Progress(knownMAC).Address; got.IsValid() != step.known {
			t.Errorf("after %q the address is %s", step.paths, got)
		}
	}
}
