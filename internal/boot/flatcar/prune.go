package flatcar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// keptFor is how long a file stays after its last use.
const keptFor = 30 * 24 * time.Hour

// cached is a verified file, as Prune sees it.
type cached struct {
	slot
	receipt receipt
	used    time.Time
}

var versionNumber = regexp.MustCompile(`\d+(\.\d+)+`)

// kind is the same for all versions of one image from one origin.
func (f cached) kind() string {
	u, err := url.Parse(f.receipt.URL)
	if err != nil {
		return f.receipt.URL
	}
	return u.Host + versionNumber.ReplaceAllString(u.Path, "")
}

// Prune removes files that have not been used for keptFor, other than those of
// the releases given. No entry shows what installed nodes or extensions will
// need again, so it also keeps the version of each image that was used last,
// and whatever its origin cannot give back.
func (c *Cache) Prune(ctx context.Context, inUse []Release) error {
	var held []slot
	for _, r := range inUse {
		c.NoteUse(r)
		held = append(held, c.slotsOf(r)...)
	}
	files, err := c.list()
	problems := []error{err, c.dropAbandoned()}
	slices.SortFunc(files, func(a, b cached) int {
		return cmp.Or(b.used.Compare(a.used), b.receipt.Modified.Compare(a.receipt.Modified))
	})
	seen := map[string]bool{}
	for _, f := range files {
		superseded := seen[f.kind()]
		seen[f.kind()] = true
		if !superseded || time.Since(f.used) < keptFor || slices.Contains(held, f.slot) {
			continue
		}
		if err := c.checkOrigin(ctx, f); ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			c.log.InfoContext(ctx, "kept an unused file that could not be fetched again", "file", f.path(), "reason", err)
			continue
		}
		problems = append(problems, f.ifIdle(func() error { return c.remove(ctx, f) }))
	}
	return errors.Join(problems...)
}

// slotsWith returns the slots that have a file with this suffix.
func (c *Cache) slotsWith(suffix string) (slots []slot) {
	names, _ := fs.Glob(os.DirFS(c.dir), "*/*"+suffix) // it fails only for a bad pattern
	for _, name := range names {
		slots = append(slots, slot(filepath.Join(c.dir, strings.TrimSuffix(name, suffix))))
	}
	return slots
}

// list leaves out a file whose receipt or last use it cannot read.
func (c *Cache) list() (files []cached, problems error) {
	now := time.Now()
	for _, s := range c.slotsWith(receiptSuffix) {
		r, err := s.receipt()
		if err != nil || r.URL == "" {
			problems = errors.Join(problems, err)
			continue
		}
		used, err := s.lastUse()
		if errors.Is(err, fs.ErrNotExist) {
			// Release 0.1.0 noted no use, so the time counts from now.
			s.noteUse("")
			used, err = now, os.Chtimes(s.usePath(), now, now)
		}
		if problems = errors.Join(problems, err); err == nil {
			files = append(files, cached{s, r, used})
		}
	}
	return files, problems
}

// checkOrigin goes by the length too, as a proxy may answer anything with a page of its own.
func (c *Cache) checkOrigin(ctx context.Context, f cached) error {
	caBundle, err := os.ReadFile(f.usePath())
	if err != nil {
		return err
	}
	client, err := c.newClient(string(caBundle))
	if err != nil {
		return err
	}
	defer client.close()
	return client.request(ctx, f.receipt.URL, 0, func(resp *http.Response, _ io.Reader) error {
		if resp.StatusCode != http.StatusOK {
			return statusError{resp.StatusCode}
		}
		if resp.ContentLength != f.receipt.Size {
			return fmt.Errorf("the server does not announce its %d bytes", f.receipt.Size)
		}
		return nil
	})
}

// remove hides the receipt before its last look at the use. A hit notes its use
// before it reads the receipt, so either this sees the hit, or the hit waits for the lock.
func (c *Cache) remove(ctx context.Context, f cached) error {
	hidden := f.receiptPath() + ".old"
	if err := os.Rename(f.receiptPath(), hidden); err != nil {
		return err
	}
	used, err := f.lastUse()
	if err != nil || !used.Equal(f.used) {
		return errors.Join(err, os.Rename(hidden, f.receiptPath()))
	}
	if err := os.Remove(f.path()); err != nil {
		return errors.Join(err, os.Rename(hidden, f.receiptPath()))
	}
	c.log.InfoContext(ctx, "pruned an unused file", "url", f.receipt.URL, "bytes", f.receipt.Size)
	return errors.Join(os.Remove(hidden), os.Remove(f.usePath()))
}

// dropAbandoned removes downloads that nobody came back to finish.
func (c *Cache) dropAbandoned() (problems error) {
	for _, s := range c.slotsWith(partSuffix) {
		if info, err := os.Stat(s.partPath()); err == nil && time.Since(info.ModTime()) > keptFor {
			problems = errors.Join(problems, s.ifIdle(func() error { return os.RemoveAll(s.partPath()) }))
		}
	}
	return problems
}

// ifIdle runs do under the slot's lock, unless another has that. The lock's
// file stays for good, as two who each opened their own would both hold it.
func (s slot) ifIdle(do func() error) error {
	lock := flock.New(s.lockPath())
	if got, err := lock.TryLock(); !got {
		return err
	}
	return errors.Join(do(), lock.Unlock())
}
