//go:build linux

package supervisor

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestUpstreamFollowsRedirectsAndServesNothingUnlisted(t *testing.T) {
	site := http.NewServeMux()
	site.Handle("/releases/image", http.RedirectHandler("/storage/1", http.StatusFound))
	site.HandleFunc("/storage/1", func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "image, ", r.Header.Get("Range")) })
	origin := httptest.NewServer(site)
	defer origin.Close()
	handler := upstream(map[string]string{"/os/": origin.URL + "/releases/"})

	for path, want := range map[string]string{"/os/image": "image, bytes=1-", "/storage/1": "404 page not found\n"} {
		request, answer := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
		request.Header.Set("Range", "bytes=1-")
		handler.ServeHTTP(answer, request)
		if got := answer.Body.String(); got != want {
			t.Errorf("%s gave %q, want %q", path, got, want)
		}
	}
}
