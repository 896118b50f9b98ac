package bootserver

import (
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/flatcar"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/inventory"
)

func (s standing) send(t *testing.T, method, path, secret string, body io.Reader) int {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, s.url+path, body)
	must(t, err)
	if secret != "" {
		request.Header.Set("Authorization", "Bearer "+secret)
	}
	// A refusal that came amid the body would race with the reset that follows it.
	request.Header.Set("Expect", "100-continue")
	transport := &http.Transport{DisableKeepAlives: true, ExpectContinueTimeout: time.Minute, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	response, err := transport.RoundTrip(request)
	must(t, err)
	defer response.Body.Close()
	return response.StatusCode
}

func TestARestartKeepsTheTokenAndBootsWithTheOriginDown(t *testing.T) {
	directory, o := t.TempDir(), newOrigin(t)
	first := stand(t, directory, "127.0.0.1:0")
	client := connect(t, first.url, first.token)
	must(t, client.Publish(t.Context(), o.entry()))
	_, err := client.Offer(t.Context(), Asset{Extension: o.extension()}, "127.0.0.1")
	must(t, err)
	first.stop()
	o.Close()

	second := stand(t, directory, strings.TrimPrefix(first.url, "https://"))
	for _, name := range []string{flatcar.KernelFile, flatcar.InitrdFile} {
		if _, body := get(t, bootURL(t, second.local)+"/assets/52-54-00-00-00-0a/4593.2.5/"+name); body != name {
			t.Errorf("%s: got %q", name, body)
		}
	}
	must(t, client.Publish(t.Context(), o.entry()))
	d, err := client.Offer(t.Context(), Asset{Extension: o.extension()}, "127.0.0.1")
	must(t, err)
	if _, body := get(t, d.URL); body != extensionFile {
		t.Errorf("got %q", body)
	}
}

func TestADamagedEntryIsAPassingFault(t *testing.T) {
	directory := t.TempDir()
	must(t, onLoopback(t, directory).Publish(t.Context(), newOrigin(t).entry()))
	must(t, os.WriteFile(filepath.Join(directory, "entries", "52-54-00-00-00-0a.json"), nil, 0o600))
	if status, _ := get(t, bootURL(t, onLoopback(t, directory))+"/ignition?mac="+string(macA)); status != http.StatusServiceUnavailable {
		t.Errorf("got %d", status)
	}
}

func TestBothSidesMustProveThemselves(t *testing.T) {
	ctx, s := t.Context(), stand(t, t.TempDir(), "127.0.0.1:0")
	right, err := parseToken(s.token)
	must(t, err)
	wantError(t, connect(t, s.url, token{strings.Repeat("A", 26), right.fingerprint}.encode()).GrantPermit(ctx, "c1"), "token is wrong")
	wantError(t, connect(t, s.url, token{right.secret, sum("other")}.encode()).GrantPermit(ctx, "c1"), "certificate is not the one")
	if status := s.send(t, http.MethodPost, opGrantPermit.path, "", strings.NewReader(`{"cluster_id":"c1"}`)); status != http.StatusUnauthorized {
		t.Errorf("no token gave %d", status)
	}
	wantIs(t, s.ClaimPermit(ctx, "c1", macA), inventory.ErrNoPermit)

	for _, name := range []string{"token", "tls.pem"} {
		if status, _ := get(t, bootURL(t, s.local)+"/"+name); status != http.StatusNotFound {
			t.Errorf("/%s gave %d", name, status)
		}
		info, err := os.Stat(filepath.Join(s.directory, name))
		if must(t, err); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
			t.Errorf("%s has mode %s", name, info.Mode())
		}
	}
}

func TestTheAPIRefusesWhatItCannotRead(t *testing.T) {
	s := stand(t, t.TempDir(), "127.0.0.1:0")
	right, err := parseToken(s.token)
	must(t, err)
	for body, want := range map[string]int{
		`{`: 400, `{"cluster_id":"c1","newer":true}`: 400, `"` + strings.Repeat("x", maxBodyBytes): 413,
	} {
		if got := s.send(t, http.MethodPost, opGrantPermit.path, right.secret, strings.NewReader(body)); got != want {
			t.Errorf("%.40s: got %d, want %d", body, got, want)
		}
	}
	// Taking this 404 for a missing pin would have an unknown host key trusted.
	client := connect(t, s.url, s.token).(*remote)
	_, err = call(t.Context(), client, operation[pinKey, inventory.Pin]{path: "/v2/pin"}, pinKey{})
	if wantError(t, err, "same version"); errors.Is(err, inventory.ErrNotFound) {
		t.Error("an unknown route passed for a missing pin")
	}
}

func TestDeletingTheTokenMakesANewOne(t *testing.T) {
	directory := t.TempDir()
	first, _, err := loadIdentity(directory)
	must(t, err)
	must(t, os.Remove(filepath.Join(directory, "tls.pem")))
	_, _, err = loadIdentity(directory)
	wantError(t, err, "delete the token")
	must(t, os.Remove(filepath.Join(directory, "token")))
	second, _, err := loadIdentity(directory)
	if must(t, err); second.secret == first.secret || second.fingerprint == first.fingerprint {
		t.Error("part of the old token was kept")
	}
}

func TestRemoteChecksItsArgumentsWithoutRepeatingThem(t *testing.T) {
	secret := strings.Repeat("S", 26)
	good := token{secret, sum("")}.encode()
	for _, url := range []string{"https://boot.example:8443", "https://boot.example:8443/", "boot.example:8443"} {
		if got := connect(t, url, good+"\r\n").(*remote).base; got != "https://boot.example:8443" {
			t.Errorf("%s became %s", url, got)
		}
	}
	for _, c := range []struct{ url, token, want string }{
		{"http://boot.example:8080", good, "https://host"},
		{"", good, "https://host"},
		{good, good, "https://host"},
		{"https://boot.example", good[:50], "malformed"},
		{"https://boot.example", strings.Replace(good, "liveboot1", "liveboot2", 1), "upgrade"},
	} {
		_, err := Remote(c.url, c.token, nil)
		if wantError(t, err, c.want); err != nil && strings.Contains(err.Error(), secret) {
			t.Errorf("the secret is in %q", err)
		}
	}
}
