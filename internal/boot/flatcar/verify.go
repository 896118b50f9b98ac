package flatcar

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"os"
)

// errRejected marks content that was read in full and is not what was
// published, as opposed to content that could not be checked.
var errRejected = errors.New("the download was discarded")

// A verifier reads content and returns nil if it is authentic.
type verifier func(content io.Reader) error

// inspect verifies and hashes a file in one pass.
func inspect(ctx context.Context, path string, verify verifier) (receipt, error) {
	f, err := os.Open(path)
	if err != nil {
		return receipt{}, err
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return receipt{}, err
	}

	// A failure to read must not pass for a verdict on the content.
	source := &watchedReader{ctx: ctx, r: f}
	hash, crc := sha256.New(), newCRC()
	content := io.TeeReader(source, io.MultiWriter(hash, crc))
	err = verify(content)
	if err == nil {
		_, err = io.Copy(io.Discard, content)
	}
	if source.err != nil {
		return receipt{}, source.err
	}
	if err != nil {
		return receipt{}, err
	}
	return receipt{
		Format:   receiptFormat,
		SHA256:   hex.EncodeToString(hash.Sum(nil)),
		Size:     info.Size(),
		Modified: info.ModTime(),
		crc:      crc.Sum32(),
	}, nil
}

// watchedReader stops when its context ends, and remembers why a read failed.
type watchedReader struct {
	ctx context.Context
	r   io.Reader
	err error
}

func (w *watchedReader) Read(p []byte) (int, error) {
	if w.err = context.Cause(w.ctx); w.err != nil {
		return 0, w.err
	}
	n, err := w.r.Read(p)
	if !errors.Is(err, io.EOF) {
		w.err = err
	}
	return n, err
}
