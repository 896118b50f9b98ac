package flatcar

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"strings"
)

// download completes the file at path, and reports whether it held something
// already. It does not ask whether those bytes belong to the same content,
// because the caller verifies the whole.
func (c *client) download(ctx context.Context, address, path string) (resumed bool, err error) {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return false, fmt.Errorf("writing to the download cache: %w", err)
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	info, err := f.Stat()
	if err != nil {
		return false, err
	}
	err = c.retry(ctx, address, func() error {
		err := c.appendRest(ctx, address, f)
		if _, local := errors.AsType[*fs.PathError](err); local {
			// Kept for a later attempt, the part would keep a full disk full.
			return finalError{errors.Join(err, empty(f))}
		}
		return err
	})
	if err != nil {
		return false, err
	}
	return info.Size() > 0, f.Sync()
}

func (c *client) appendRest(ctx context.Context, address string, f *os.File) error {
	offset, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	return c.request(ctx, address, offset, func(resp *http.Response, body io.Reader) error {
		switch resp.StatusCode {
		case http.StatusOK:
			// A server that does not do ranges sends everything.
			if err := empty(f); err != nil {
				return err
			}
		case http.StatusPartialContent:
			if got := resp.Header.Get("Content-Range"); !strings.HasPrefix(got, fmt.Sprintf("bytes %d-", offset)) {
				return errors.Join(fmt.Errorf("the server sent %q when asked for the bytes from %d on", got, offset), empty(f))
			}
		case http.StatusRequestedRangeNotSatisfiable:
			if offset == 0 {
				return statusError{resp.StatusCode}
			}
			// There is nothing more to get.
			return nil
		default:
			return statusError{resp.StatusCode}
		}
		_, err := io.Copy(f, body)
		return err
	})
}

func empty(f *os.File) error {
	if err := f.Truncate(0); err != nil {
		return err
	}
	_, err := f.Seek(0, io.SeekStart)
	return err
}
