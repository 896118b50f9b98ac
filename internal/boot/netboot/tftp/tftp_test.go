package tftp

import (
	"context"
	"errors"
	"fmt"
	"net"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

const read = "\x00\x01loader\x00octet\x00"

func data(block int, content string) string {
	return string([]byte{0, opData, byte(block >> 8), byte(block)}) + content
}

func ack(block int) string { return string([]byte{0, opAck, byte(block >> 8), byte(block)}) }

// client is the far end of a transfer, on a clock of the test's own.
type client struct {
	*testing.T
	conn   net.Conn
	cancel func()
	result chan error
}

func converse(t *testing.T, request, content string, talk func(client)) {
	synctest.Test(t, func(t *testing.T) {
		r, err := ParseRequest([]byte(request))
		if err != nil {
			t.Fatal(err)
		}
		near, far := net.Pipe()
		defer near.Close()
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		c := client{t, far, cancel, make(chan error, 1)}
		go func() { c.result <- Send(ctx, near, r, []byte(content), 600) }()
		talk(c)
	})
}

func (c client) hears(want string, after time.Duration) {
	c.Helper()
	buffer, start := make([]byte, 1500), time.Now()
	n, err := c.conn.Read(buffer)
	if got := string(buffer[:n]); err != nil || got != want || time.Since(start) != after {
		c.Fatalf("got %d bytes %.40q and %v after %s, want %d bytes %.40q after %s", n, got, err, time.Since(start), len(want), want, after)
	}
}

func (c client) says(packets ...string) {
	c.Helper()
	for _, packet := range packets {
		if _, err := c.conn.Write([]byte(packet)); err != nil {
			c.Fatal(err)
		}
	}
}

func (c client) ends(want string) {
	c.Helper()
	if got := fmt.Sprint(<-c.result); !strings.Contains(got, want) {
		c.Errorf("it ended with %q, want %q", got, want)
	}
}

func TestOptionsAreAgreed(t *testing.T) {
	content := strings.Repeat("x", 1000)
	for options, want := range map[string]struct {
		granted   string
		blockSize int
	}{
		"":                                    {"", 512},
		"\x00\x00\x00":                        {"", 512},
		"blksize\x008\x00windowsize\x004\x00": {"", 512},
		"blksize\x00many\x00tsize":            {"", 512},
		"tsize\x000\x00":                      {"tsize\x001000\x00", 512},
		"blksize\x00550\x00":                  {"blksize\x00550\x00", 550},
		"TSize\x000\x00BLKSIZE\x001468\x00":   {"blksize\x00600\x00tsize\x001000\x00", 600},
	} {
		converse(t, read+options, content, func(c client) {
			if want.granted != "" {
				c.hears("\x00\x06"+want.granted, 0)
				c.says(ack(0))
			}
			c.hears(data(1, content[:want.blockSize]), 0)
			c.says(ack(1))
			c.hears(data(2, content[want.blockSize:]), 0)
			c.says(ack(2))
			c.ends("<nil>")
		})
	}
}

func TestOnlySilenceHasABlockSentAgain(t *testing.T) {
	content := strings.Repeat("x", 512)
	converse(t, read, content, func(c client) {
		c.hears(data(1, content), 0)
		c.hears(data(1, content), tryAfter)
		c.says(ack(1))
		c.hears(data(2, ""), 0)
		time.Sleep(tryAfter / 2)
		c.says(ack(1), ack(3), "\x00", "\x00\x04\x00", "\x00\x05", data(2, ""))
		c.hears(data(2, ""), tryAfter/2)
		for range tries - 2 {
			c.hears(data(2, ""), tryAfter)
		}
		c.hears("\x00\x05\x00\x00"+errSilent.Error()+"\x00", tryAfter)
		c.ends("timeout")
	})
}

func TestEitherSideCanBreakOff(t *testing.T) {
	converse(t, read+"tsize\x000\x00", "x", func(c client) {
		c.hears("\x00\x06tsize\x001\x00", 0)
		c.says("\x00\x05\x00\x08only the size\x00")
		c.ends(`"only the size"`)
	})
	converse(t, read, "x", func(c client) {
		c.hears(data(1, "x"), 0)
		c.cancel()
		c.hears("\x00\x05\x00\x00the transfer was cut off\x00", tryAfter)
		c.ends("canceled")
	})
}

func TestBlockNumbersWrapRound(t *testing.T) {
	const blocks = 1<<16 + 1
	full := strings.Repeat("x", 512)
	converse(t, read, strings.Repeat(full, blocks), func(c client) {
		for block := 1; block <= blocks; block++ {
			c.hears(data(block, full), 0)
			c.says(ack(block))
		}
		c.hears(data(2, ""), 0)
		c.says(ack(2))
		c.ends("<nil>")
	})
}

func TestTextModeIsTranslatedAcrossBlocks(t *testing.T) {
	line := strings.Repeat("x", 511)
	converse(t, "\x00\x01loader\x00NetASCII\x00tsize\x000\x00", line+"\nb\r", func(c client) {
		c.hears(data(1, line+"\r"), 0)
		c.says(ack(1))
		c.hears(data(2, "\nb\r\x00"), 0)
		c.says(ack(2))
		c.ends("<nil>")
	})
}

func TestTextModeCostsNoCopyOfTheFile(t *testing.T) {
	r, content := Request{netascii: true}, make([]byte, 8<<20)
	near, far := net.Pipe()
	_ = errors.Join(near.Close(), far.Close())
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	if Send(t.Context(), near, r, content, 0) == nil {
		t.Error("a closed connection took the file")
	}
	runtime.ReadMemStats(&after)
	if taken := after.TotalAlloc - before.TotalAlloc; taken > 1<<20 {
		t.Errorf("a transfer took %d bytes before its first block", taken)
	}
}

func TestOtherPacketsAreNoRequests(t *testing.T) {
	for _, packet := range []string{"", "\x00", "\x00\x01", "\x00\x01loader", ack(0), "\x01\x01loader\x00octet\x00"} {
		if r, err := ParseRequest([]byte(packet)); err == nil {
			t.Errorf("%q was taken for %+v", packet, r)
		}
	}
}
