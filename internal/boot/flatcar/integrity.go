package flatcar

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"hash/crc32"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/wait"
)

// verdictLifePerMiB keeps a rack that boots at once from having an image read for
// each machine: a verdict on an initrd of 400 MiB stands for 12 seconds.
const verdictLifePerMiB = 30 * time.Millisecond

var errChanged = errors.New("its content is not what was verified")

func newCRC() hash.Hash32 { return crc32.New(crc32.MakeTable(crc32.Castagnoli)) }

// verdict is what this process last found in a slot.
type verdict struct {
	// checking makes those who ask at once share one reading. It guards the other fields.
	checking wait.Mutex
	of       subject
	until    time.Time
	fault    error
	// crc is that of content which had the right SHA-256, if fault is nil. It finds rot at a fraction of the cost.
	crc uint32
}

// subject is a file as it was, and the digest that it was held against.
type subject struct {
	sha256         string
	size, modified int64
}

// verdicts are kept in memory only, so each process reads a file before its first use.
type verdicts struct {
	mu      sync.Mutex
	bySlot  map[slot]*verdict
	damaged atomic.Uint64
}

func (vs *verdicts) of(s slot) *verdict {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	if vs.bySlot[s] == nil {
		vs.bySlot[s] = &verdict{checking: wait.NewMutex()}
	}
	return vs.bySlot[s]
}

func (v *verdict) set(of subject, crc uint32, fault error) {
	v.of, v.crc, v.fault = of, crc, fault
	v.until = time.Now().Add(time.Duration(of.size>>20) * verdictLifePerMiB)
}

// Damaged counts the times that this process has found a cached file damaged.
func (c *Cache) Damaged() uint64 { return c.verdicts.damaged.Load() }

// check returns nil if the slot's file has the content that the receipt names.
func (c *Cache) check(ctx context.Context, s slot, r receipt) error {
	v := c.verdicts.of(s)
	if err := v.checking.Lock(ctx); err != nil {
		return err
	}
	defer v.checking.Unlock()
	info, err := os.Stat(s.path())
	if err != nil {
		return err
	}
	now := subject{r.SHA256, info.Size(), info.ModTime().UnixNano()}
	known := v.of == now
	if known && time.Now().Before(v.until) {
		return v.fault
	}

	crc := newCRC()
	var same bool
	if known && v.fault == nil {
		err = readInto(ctx, s.path(), crc)
		same = crc.Sum32() == v.crc
	} else {
		sum := sha256.New()
		err = readInto(ctx, s.path(), io.MultiWriter(crc, sum))
		same = hex.EncodeToString(sum.Sum(nil)) == r.SHA256
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err == nil && !same {
		err = errChanged
	}
	if err != nil && (!known || v.fault == nil) {
		c.verdicts.damaged.Add(1)
		c.log.ErrorContext(ctx, "a cached file is damaged, and will be fetched again; check this disk", "file", s.path(), "error", err)
	}
	v.set(now, crc.Sum32(), err)
	return err
}

// accept spares a file that has just been verified a second reading.
func (c *Cache) accept(ctx context.Context, s slot, r receipt) error {
	v := c.verdicts.of(s)
	if err := v.checking.Lock(ctx); err != nil {
		return err
	}
	defer v.checking.Unlock()
	v.set(subject{r.SHA256, r.Size, r.Modified.UnixNano()}, r.crc, nil)
	return nil
}

func readInto(ctx context.Context, path string, to io.Writer) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	_, err = io.Copy(to, &watchedReader{ctx: ctx, r: f})
	return err
}
