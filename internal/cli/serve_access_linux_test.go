package cli

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/inventory"
)

// snapshot has the time and the content of everything under a directory.
func snapshot(t *testing.T, directory string) map[string]string {
	files := map[string]string{}
	must(t, filepath.Walk(directory, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			content, _ := os.ReadFile(path)
			files[path] = fmt.Sprintf("%s %s", info.ModTime(), content)
		}
		return err
	}))
	return files
}

func TestAccServeChangesNothingWithoutTheToken(t *testing.T) {
	if !isolated(t) {
		return
	}
	ctx, s := t.Context(), serve(t, t.TempDir())
	client, release := s.client(t), mirror(t, 100)
	must(t, client.Publish(ctx, entryOf(release, 1)))
	must(t, client.SetPin(ctx, inventory.Pin{ClusterID: "c1", Address: "a", HostKey: "key"}))
	must(t, client.GrantPermit(ctx, "c1"))
	entry, err := json.Marshal(entryOf(release, 2))
	must(t, err)
	releaseJSON, err := json.Marshal(release)
	must(t, err)
	calls := [][2]string{
		{"/v1/publish", string(entry)},
		{"/v1/offer", `{"asset": {"disk_image": ` + string(releaseJSON) + `}, "node_address": "127.0.0.1"}`},
		{"/v1/note", `{"mac": "52:54:00:00:00:01", "step": "a stranger's step"}`},
		{"/v1/entry", `{"mac": "52:54:00:00:00:01"}`},
		{"/v1/progress", `{"mac": "52:54:00:00:00:01"}`},
		{"/v1/report", `{}`},
		{"/v1/withdraw", `{"mac": "52:54:00:00:00:01", "generation": "9"}`},
		{"/v1/set-pin", `{"cluster_id": "c1", "address": "a", "host_key": "other"}`},
		{"/v1/pin", `{"cluster_id": "c1", "address": "a"}`},
		{"/v1/drop-pin", `{"cluster_id": "c1", "address": "a"}`},
		{"/v1/grant-permit", `{"cluster_id": "c2"}`},
		{"/v1/claim-permit", `{"cluster_id": "c1", "mac": "52:54:00:00:00:01"}`},
		{"/v1/drop-permit", `{"cluster_id": "c1"}`},
	}
	before, secret := snapshot(t, s.directory), s.secret(t)
	authorized := "Authorization: Bearer " + secret + "\r\n"

	for _, call := range calls {
		for _, header := range []string{"", "Authorization: Bearer \r\n", "Authorization: Bearer " + secret[1:] + "\r\n", "Authorization: Basic " + secret + "\r\n"} {
			if code, _ := exchange(t, apiAddress, http.MethodPost, call[0], header, call[1]); code != http.StatusUnauthorized {
				t.Errorf("%s gave %d", call[0], code)
			}
		}
		// Not even the token opens the boot port.
		if code, _ := exchange(t, bootAddress, http.MethodPost, call[0], authorized, call[1]); code/100 != 4 {
			t.Errorf("%s on the boot port gave %d", call[0], code)
		}
	}
	for _, path := range []string{"/ipxe?mac=52-54-00-00-00-01", "/ignition?mac=52-54-00-00-00-01", kernelPath, "/loaders/undionly.kpxe", "/status/report.json", "/healthz", "/metrics", "/unknown"} {
		for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
			for _, address := range []string{bootAddress, apiAddress} {
				if code, _ := exchange(t, address, method, path, "", ""); code/100 != 4 {
					t.Errorf("%s %s on %s gave %d", method, path, address, code)
				}
			}
		}
		wantPage(t, path, http.StatusOK)
	}
	for _, name := range []string{"undionly.kpxe", "token", "entries/52-54-00-00-00-01.json"} {
		if _, err := tftpClient(t).Send(name, "octet"); err == nil {
			t.Errorf("TFTP took %s", name)
		}
	}
	if got, err := tftpGet(t, discover(t, macOf(2), macOf(1))); got != loaderText {
		t.Errorf("the loader is now %q, %v", got, err)
	}
	if diff := cmp.Diff(before, snapshot(t, s.directory)); diff != "" {
		t.Error(diff)
	}

	// The token was all that these calls lacked.
	for _, call := range calls {
		if code, answer := exchange(t, apiAddress, http.MethodPost, call[0], authorized, call[1]); code != http.StatusOK {
			t.Errorf("with the token, %s gave %d %s", call[0], code, answer)
		}
	}
	log := s.kill()
	if n := strings.Count(log, "wrong token"); n == 0 || n > 40 || strings.Contains(log, secret[1:]) {
		t.Errorf("the log must tell of a few refusals, and not of the secret:\n%s", log)
	}
}

func TestAccServeReachesNothingOutsideItsAssets(t *testing.T) {
	if !isolated(t) {
		return
	}
	root := t.TempDir()
	s := serve(t, filepath.Join(root, "state"))
	client, e := s.client(t), entryOf(mirror(t, 100), 1)
	must(t, client.Publish(t.Context(), e))
	// Wherever one of these paths led, it would find a file named token.
	secret, loaders := s.secret(t), s.Args[slices.Index(s.Args, "--ipxe-directory")+1]
	for _, directory := range []string{root, loaders, filepath.Join(s.directory, "cache")} {
		must(t, os.WriteFile(filepath.Join(directory, "token"), []byte(secret), 0o644))
	}
	tails := []string{"token", filepath.Join(s.directory, "token"), "tls.pem"}
	for _, up := range []string{"../", "..%2f", "%2e%2e/", "%2e%2e%2f", "%252e%252e%252f", `..\`, "..%5c", "....//"} {
		for depth := 1; depth <= 4; depth++ {
			tails = append(tails, strings.Repeat(up, depth)+"token")
		}
	}
	for _, tail := range tails {
		for _, head := range []string{
			"/", "/assets/", "/assets/flatcar/4593.2.5/", "/assets/52-54-00-00-00-01/4593.2.5/", "/assets/sha256/0/",
			"/loaders/", "/loaders/52-54-00-00-00-01/", "/status/", "/ignition?mac=", "/ipxe?mac=",
		} {
			// get follows the redirect by which the server tidies a path.
			if code, body := get(t, head+tail); code/100 != 4 || strings.Contains(body, secret) {
				t.Errorf("%s gave %d %q", head+tail, code, body)
			}
		}
		for _, head := range []string{"", "/", "52-54-00-00-00-01/"} {
			if body, err := tftpGet(t, head+tail); err == nil {
				t.Errorf("TFTP gave %q for %s", body, head+tail)
			}
		}
	}

	// Nor can the token's holder write outside the directory.
	e.Release.Version = "../../escaped"
	wantText(t, fmt.Sprint(client.Publish(t.Context(), e)), "not an OS version")
	must(t, client.GrantPermit(t.Context(), "../../escaped"))
	if files, err := os.ReadDir(root); err != nil || len(files) != 2 {
		t.Errorf("beside the directory are %v, %v", files, err)
	}
}
