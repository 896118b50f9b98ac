package tftp

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"time"

	"github.com/pin/tftp/v3/netascii"
)

// A client is dropped once it has been silent for so many tries.
const (
	tries    = 6
	tryAfter = 2 * time.Second
)

// The codes of an error packet.
const (
	CodeOther    = 0
	CodeNotFound = 1
	CodeDenied   = 2
)

var errSilent = errors.New("timeout: the client acknowledges nothing")

// Refuse tells the client why it gets nothing more. That is said only once, and
// firmware that hears it does not ask again.
func Refuse(client net.Conn, code byte, reason string) {
	_, _ = client.Write(append([]byte{0, opError, 0, code}, reason+"\x00"...))
}

// Send returns once the client has acknowledged all of content. Its blocks are
// no larger than maxBlockSize, unless that is under 512.
func Send(ctx context.Context, client net.Conn, r Request, content []byte, maxBlockSize int) error {
	var file io.Reader = bytes.NewReader(content)
	if r.netascii {
		// A block at a time, or each request would cost a copy of the file.
		file = netascii.ToReader(file)
	}
	blockSize, options := r.agree(len(content), maxBlockSize)
	t := transfer{client, make([]byte, HeaderBytes+plainBlockSize)}
	if options != nil {
		if err := t.deliver(ctx, options, 0); err != nil {
			return err
		}
	}
	packet := make([]byte, HeaderBytes+blockSize)
	packet[1] = opData
	// The number wraps round to zero, and a short or empty block is the last.
	for block := uint16(1); ; block++ {
		binary.BigEndian.PutUint16(packet[2:], block)
		n, _ := io.ReadFull(file, packet[HeaderBytes:]) // memory can only end
		if err := t.deliver(ctx, packet[:HeaderBytes+n], block); err != nil || n < blockSize {
			return err
		}
	}
}

type transfer struct {
	client net.Conn
	answer []byte
}

// deliver sends a packet again only after a silence. To answer a repeated
// acknowledgement would double every later packet.
func (t transfer) deliver(ctx context.Context, packet []byte, block uint16) error {
	for range tries {
		if err := ctx.Err(); err != nil {
			Refuse(t.client, CodeOther, "the transfer was cut off")
			return err
		}
		if err := t.client.SetReadDeadline(time.Now().Add(tryAfter)); err != nil {
			return err
		}
		// A packet that cannot be sent is as good as lost.
		_, _ = t.client.Write(packet)
		// Once the other transfers have had their turn, the answer is often
		// there, which saves a read that finds nothing and a wait.
		runtime.Gosched()
		if err := t.await(block); !errors.Is(err, os.ErrDeadlineExceeded) {
			return err
		}
	}
	Refuse(t.client, CodeOther, errSilent.Error())
	return errSilent
}

func (t transfer) await(block uint16) error {
	for {
		n, err := t.client.Read(t.answer)
		if errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, net.ErrClosed) {
			return err
		}
		// Any other error reports an ICMP message, and the next try may get through.
		op, rest := operation(t.answer[:n])
		switch {
		case len(rest) < 2:
		case op == opAck && binary.BigEndian.Uint16(rest) == block:
			return nil
		case op == opError:
			return fmt.Errorf("at block %d, the client said %q", block, bytes.TrimRight(rest[2:], "\x00"))
		}
	}
}
