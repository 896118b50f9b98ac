package status

import (
	"compress/gzip"
	"context"
	"embed"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
)

//go:embed page
var page embed.FS

// policy lets the page load its own files and nothing else. Trusted Types make
// the browser refuse any string that a script would have it parse as markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// mediaTypes is spelled out because package mime takes the host's word, and a
// browser will not run a module that is served as anything but JavaScript.
var mediaTypes = map[string]string{
	"html": "text/html; charset=utf-8",
	"css":  "text/css; charset=utf-8",
	"js":   "text/javascript; charset=utf-8",
	"svg":  "image/svg+xml",
}

// Handler serves the page at / and what report returns at /report.json. The
// page's URLs are relative, so it can be mounted at any path that ends in a
// slash. An error from report is shown to whoever views the page.
func Handler(report func(context.Context) (Report, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Cache-Control", "no-store")
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			w.Header().Set("Allow", "GET, HEAD")
			http.Error(w, "the status page is read-only: use GET", http.StatusMethodNotAllowed)
			return
		}
		switch name := strings.TrimPrefix(r.URL.Path, "/"); name {
		case "":
			serveFile(w, r, "index.html")
		case "report.json":
			serveReport(w, r, report)
		default:
			serveFile(w, r, name)
		}
	})
}

func serveFile(w http.ResponseWriter, r *http.Request, name string) {
	body, err := page.ReadFile("page/" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	_, extension, _ := strings.Cut(name, ".")
	send(w, r, mediaTypes[extension], body)
}

func serveReport(w http.ResponseWriter, r *http.Request, report func(context.Context) (Report, error)) {
	current, err := report(r.Context())
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	if current.Machines == nil {
		current.Machines = []Machine{} // so that readers get a list, not null
	}
	body, err := json.Marshal(current)
	if err != nil {
		http.Error(w, "encoding the report: "+err.Error(), http.StatusInternalServerError)
		return
	}
	send(w, r, "application/json", body)
}

// send compresses where it may: the report on some hundreds of machines nears a
// megabyte, and each viewer fetches it every two seconds. A failed write means
// that the viewer has left.
func send(w http.ResponseWriter, r *http.Request, mediaType string, body []byte) {
	w.Header().Set("Content-Type", mediaType)
	w.Header().Set("Vary", "Accept-Encoding")
	if !acceptsGzip(r) {
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
		_, _ = w.Write(body)
		return
	}
	w.Header().Set("Content-Encoding", "gzip")
	compressed := gzip.NewWriter(w)
	_, _ = compressed.Write(body)
	_ = compressed.Close()
}

// acceptsGzip passes over an offer that has a weight, which may be a refusal.
func acceptsGzip(r *http.Request) bool {
	for offer := range strings.SplitSeq(r.Header.Get("Accept-Encoding"), ",") {
		if strings.TrimSpace(offer) == "gzip" {
			return true
		}
	}
	return false
}
