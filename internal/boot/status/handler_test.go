package status

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestHandler(t *testing.T) {
	s := newSite(t, Report{At: noon})
	const plain = "text/plain; charset=utf-8"
	for _, test := range []struct {
		method, path    string
		status          int
		mediaType, body string
	}{
		{http.MethodGet, "", 200, "text/html; charset=utf-8", "<!doctype html>"},
		{http.MethodHead, "", 200, "text/html; charset=utf-8", ""},
		{http.MethodGet, "main.js", 200, "text/javascript; charset=utf-8", "//"},
		{http.MethodGet, "page.css", 200, "text/css; charset=utf-8", "/*"},
		{http.MethodGet, "icon.svg", 200, "image/svg+xml", "<svg"},
		{http.MethodGet, "report.json", 200, "application/json", `{"at":"2026-03-01T12:00:00Z","machines":[]}`},
		{http.MethodHead, "report.json", 200, "application/json", ""},
		{http.MethodGet, "absent", 404, plain, "404"},
		{http.MethodGet, "%2e%2e/handler.go", 404, plain, "404"},
		{http.MethodPost, "", 405, plain, "the status page is read-only"},
		{http.MethodDelete, "report.json", 405, plain, "the status page is read-only"},
	} {
		t.Run(test.method+" "+test.path, func(t *testing.T) {
			request, err := http.NewRequest(test.method, s.URL+"/status/"+test.path, nil)
			must(t, err)
			response, err := s.Client().Do(request)
			must(t, err)
			defer response.Body.Close()
			body, err := io.ReadAll(response.Body)
			must(t, err)
			mediaType := response.Header.Get("Content-Type")
			if response.StatusCode != test.status || mediaType != test.mediaType || !strings.HasPrefix(string(body), test.body) {
				t.Errorf("got %s, %s: %.80s", response.Status, mediaType, body)
			}
			if got := response.Header.Get("Content-Security-Policy"); !strings.HasPrefix(got, "default-src 'none';") {
				t.Errorf("the policy is %q", got)
			}
		})
	}
}

func TestReportIsCompressedOnlyOnRequest(t *testing.T) {
	s := newSite(t, fleet())
	// With no offer given, the client makes its own and undoes the compression.
	for _, offer := range []string{"", "identity", "gzip;q=0"} {
		request, err := http.NewRequest(http.MethodGet, s.URL+"/status/report.json", nil)
		must(t, err)
		if offer != "" {
			request.Header.Set("Accept-Encoding", offer)
		}
		response, err := s.Client().Do(request)
		must(t, err)
		defer response.Body.Close()
		var got Report
		must(t, json.NewDecoder(response.Body).Decode(&got))
		if diff := cmp.Diff(fleet(), got); diff != "" || response.Uncompressed != (offer == "") {
			t.Errorf("offer %q: compressed is %v\n%s", offer, response.Uncompressed, diff)
		}
	}
}

func TestPrefixMayTakeTheSlash(t *testing.T) {
	handler := http.StripPrefix("/status/", Handler(func(context.Context) (Report, error) { return Report{}, errors.New("no inventory") }))
	for path, want := range map[string]int{"/status/": 200, "/status/main.js": 200, "/status/report.json": 500} {
		got := httptest.NewRecorder()
		handler.ServeHTTP(got, httptest.NewRequest(http.MethodGet, path, nil))
		if got.Code != want {
			t.Errorf("%s: got %d, want %d", path, got.Code, want)
		}
	}
}
