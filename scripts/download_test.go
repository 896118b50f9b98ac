package scripts

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/liveboot/terraform-provider-liveboot/internal/testenv"
)

func TestDownloadInstallsOnlyWhatMatchesItsChecksum(t *testing.T) {
	bash := testenv.Tool(t, "bash")
	testenv.Tool(t, "curl")

	program := []byte("the program")
	var archive bytes.Buffer
	zipper := gzip.NewWriter(&archive)
	packer := tar.NewWriter(zipper)
	content := fstest.MapFS{"v1": {Mode: fs.ModeDir | 0o755}, "v1/tool": {Data: program, Mode: 0o644}}
	if err := errors.Join(packer.AddFS(content), packer.Close(), zipper.Close()); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(http.FileServerFS(fstest.MapFS{
		"tool":        {Data: program},
		"tool.sha256": {Data: fmt.Appendf(nil, "%x", sha256.Sum256(program))},
		"tool.tgz":    {Data: archive.Bytes()},
		"SUMS":        {Data: fmt.Appendf(nil, "%x  tool.tgz.sbom\n%x *release/tool.tgz\n", sha256.Sum256(nil), sha256.Sum256(archive.Bytes()))},
	}))
	defer server.Close()

	for _, c := range []struct{ name, file, checksums, wantError string }{
		{"a bare program", "tool", "tool.sha256", ""},
		{"an archive", "tool.tgz", "SUMS", ""},
		{"a wrong checksum", "tool.tgz", "tool.sha256", "not the published"},
		{"no checksum", "tool", "SUMS", "no checksum for tool"},
		{"no such file", "gone", "tool.sha256", "404"},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := t.TempDir()
			cmd := exec.CommandContext(t.Context(), bash, "download", server.URL+"/"+c.file, server.URL+"/"+c.checksums, filepath.Join(dir, "tool"))
			cmd.Env = append(os.Environ(), "no_proxy=127.0.0.1")
			out, err := cmd.CombinedOutput()
			left, _ := os.ReadDir(dir)
			if c.wantError != "" {
				if err == nil || !strings.Contains(string(out), c.wantError) || len(left) != 0 {
					t.Errorf("got %v, leaving %v: %s", err, left, out)
				}
				return
			}
			if got, _ := os.ReadFile(filepath.Join(dir, "tool")); err != nil || !bytes.Equal(got, program) || len(left) != 1 {
				t.Errorf("got %v, leaving %v: %s", err, left, out)
			}
		})
	}
}
