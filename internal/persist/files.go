package persist

import (
	"archive/tar"
	"bytes"
	"context"
	"fmt"
	"io"
	"path"
	"strconv"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// PutFiles replaces the whole set of declared files, copies them into place
// and prunes those that were dropped.
func (c *Client) PutFiles(ctx context.Context, files []spec.File) error {
	if err := c.put(ctx, "files", files); err != nil {
		return fmt.Errorf("installing the declared files: %w", err)
	}
	return nil
}

// PutSecrets is PutFiles for the secret files. While a path is in both sets,
// the secret is the one installed.
func (c *Client) PutSecrets(ctx context.Context, files []spec.File) error {
	if err := c.put(ctx, "secrets", files); err != nil {
		return fmt.Errorf("installing the secret files: %w", err)
	}
	return nil
}

func (c *Client) put(ctx context.Context, set string, files []spec.File) error {
	var archive bytes.Buffer
	if err := writeArchive(&archive, files); err != nil {
		return err
	}
	// tar takes a stream that ends between two entries for a whole one, so the
	// node is told how many to expect.
	_, err := c.run(ctx, &archive, "put", set, strconv.Itoa(len(files)))
	return err
}

func writeArchive(w io.Writer, files []spec.File) error {
	archive := tar.NewWriter(w)
	seen := map[string]bool{}
	for _, f := range files {
		if !path.IsAbs(f.Path) || path.Clean(f.Path) != f.Path || f.Path == "/" {
			return fmt.Errorf("%q is not the plain, absolute path of a file", f.Path)
		}
		if seen[f.Path] {
			return fmt.Errorf("%q is declared twice", f.Path)
		}
		seen[f.Path] = true

		err := archive.WriteHeader(&tar.Header{
			Typeflag: tar.TypeReg,
			Name:     "." + f.Path,
			Mode:     int64(f.Mode.Perm()),
			Size:     int64(len(f.Content)),
			ModTime:  time.Unix(0, 0),
			// The GNU format stores a name's bytes whatever the node's locale.
			Format: tar.FormatGNU,
		})
		if err == nil {
			_, err = io.WriteString(archive, f.Content)
		}
		if err != nil {
			return fmt.Errorf("packing %q: %w", f.Path, err)
		}
	}
	return archive.Close()
}
