package cli

import (
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/bootserver"
)

func TestUsage(t *testing.T) {
	t.Setenv(bootserver.EnvURL, "")
	t.Setenv(bootserver.EnvToken, "")
	origin := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer origin.Close()
	sum := strings.Repeat("ab", 32)
	for _, c := range []struct {
		line   string
		status int
		want   string
	}{
		{"", 0, "Run a standing boot server"},
		{"version extra", 2, "version --help"},
		{"serve --help", 0, "--no-proxy-dhcp"},
		{"serve --help", 0, "LIVEBOOT_SERVER_TOKEN"},
		{"serve --directory DIR --no-tftp", 2, "needs --no-proxy-dhcp"},
		{"status --help", 0, "--watch"},
		{"status a b", 2, "status --help"},
		{"status --directory DIR --url boot.example", 2, "only one"},
		{"status --url boot.example", 2, "set LIVEBOOT_SERVER_TOKEN"},
		{"status --directory DIR", 1, "no boot server is running"},
		{"status", 1, "no directory .liveboot"},
		{"backup DIR/a", 2, "--recipient"},
		{"backup --recipient AGE-SECRET-KEY-1A DIR/a", 2, "this is a secret key"},
		{"join-command", 2, "--controller must be"},
		{"join-command --controller 192.0.2.1 --lifetime 48h", 2, "from 10s to 24h"},
		{"join-command --controller 192.0.2.1 --bastion jump", 2, "USER@HOST"},
		{"join-command --controller 192.0.2.1 --ssh-key DIR/none", 2, "no such file"},
		{"kubeconfig --user ada", 2, "kubeconfig --help"},
		{"kubeconfig DIR/a", 2, "--user: give the person's name"},
		{"kubeconfig --user ada DIR/a", 2, "--controller must be"},
		{"kubeconfig --user system:admin DIR/a", 2, "kept for"},
		{"kubeconfig --user ada --lifetime 366d DIR/a", 2, "from 1m to 365d"},
		{"sever", 2, "Did you mean"},
		{"serve", 2, "--directory is required"},
		{"serve --directory DIR extra", 2, "serve --help"},
		{"serve --directory DIR --http-port 0", 2, "from 1 to 65535"},
		{"serve --directory DIR --ipxe-loader bios=http://127.0.0.1/a", 2, "FIRMWARE=URL,SHA256"},
		{"serve --directory DIR --ipxe-loader efi=http://127.0.0.1/a," + sum, 2, "use bios, uefi-amd64 or uefi-arm64"},
		{"serve --directory DIR --ipxe-loader bios=/a," + sum, 2, "http or https"},
		{"serve --directory DIR --ipxe-loader bios=http://127.0.0.1/a?key=1," + sum, 2, "a query"},
		{"serve --directory DIR --ipxe-loader bios=http://127.0.0.1/a,abcd", 2, "64 hexadecimal digits"},
		{"serve --directory DIR" + strings.Repeat(" --ipxe-loader bios=http://127.0.0.1/a,"+sum, 2), 2, "two loaders for bios"},
		{"serve --directory DIR --address 127.0.0.1 --ipxe-loader bios=" + origin.URL + "/a,b," + sum, 1, "/a,b has the SHA-256"},
		{"serve --directory DIR --log-level loud", 2, "--log-level"},
		{"serve --directory DIR --log-format xml", 2, "text or json"},
		{"serve --directory DIR --api-address 127.0.0.1:0 --address boot", 1, "IPv4 address"},
		{"serve --directory DIR --api-address 127.0.0.1:0 --ipxe-directory DIR", 1, "ipxe package"},
	} {
		args := strings.Fields(c.line)
		for i := range args {
			args[i] = strings.Replace(args[i], "DIR", t.TempDir(), 1)
		}
		var out strings.Builder
		if status := run(t.Context(), "1.2.3", args, &out, &out); status != c.status || !strings.Contains(out.String(), c.want) {
			t.Errorf("%q: got status %d and %q; want %d and %q", c.line, status, out.String(), c.status, c.want)
		}
	}
}

func TestVersion(t *testing.T) {
	want := "terraform-provider-liveboot 1.2.3 " + runtime.GOOS + "_" + runtime.GOARCH + "\n"
	for _, arg := range []string{"version", "--version"} {
		var stdout, stderr strings.Builder
		if status := run(t.Context(), "1.2.3", []string{arg}, &stdout, &stderr); status != 0 || stdout.String() != want || stderr.Len() != 0 {
			t.Errorf("%s: got status %d, %q and the error %q; want %q", arg, status, stdout.String(), stderr.String(), want)
		}
	}
}
