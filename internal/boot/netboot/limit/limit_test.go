package limit

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestSlotsAreBoundedInAllAndForEachClient(t *testing.T) {
	a, b := netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("192.0.2.2")
	slots := NewSlots(3, 2)
	take := func(client netip.Addr, want bool) func() {
		t.Helper()
		release, ok := slots.Take(client)
		if ok != want {
			t.Fatalf("%s got %t", client, ok)
		}
		return release
	}
	release := take(a, true)
	take(a, true)
	take(a, false)
	take(b, true)
	take(b, false)
	release()
	release()
	take(b, true)
	take(a, false)
}

func TestARepeatedMessageSinksToDebugForAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		log := Log(slog.New(slog.NewTextHandler(&out, &slog.HandlerOptions{Level: slog.LevelDebug})))
		for n := range 25 {
			log.With("n", n).Warn("noise")
		}
		log.Warn("news")
		time.Sleep(logWindow)
		log.Warn("noise")
		for text, want := range map[string]int{"WARN msg=noise": 11, "DEBUG msg=noise": 15, "WARN msg=news": 1} {
			if got := strings.Count(out.String(), text); got != want {
				t.Errorf("%s came %d times, want %d", text, got, want)
			}
		}
	})
}

func TestAWriteResumesAtTheRightByteAndEndsAtAStall(t *testing.T) {
	content := make([]byte, 4<<20)
	rand.Read(content)
	name := filepath.Join(t.TempDir(), "image")
	must(t, os.WriteFile(name, content, 0o600))
	const skip, stall = 1000, 3 * time.Second
	part := content[skip : len(content)-skip]
	for way, send := range map[string]func(*conn) error{
		"bytes": func(c *conn) error { _, err := c.Write(part); return err },
		"file": func(c *conn) error {
			file, err := os.Open(name)
			if err != nil {
				return err
			}
			defer file.Close()
			_, seekErr := file.Seek(skip, io.SeekStart)
			_, err = io.CopyN(c, file, int64(len(part)))
			return errors.Join(seekErr, err)
		},
	} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			socket, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
			must(t, err)
			defer socket.Close()
			client, err := net.DialTCP("tcp", nil, socket.Addr().(*net.TCPAddr))
			must(t, err)
			defer client.Close()
			accepted, err := listener{TCPListener: socket, slots: NewSlots(1, 1), stall: stall}.Accept()
			must(t, err)
			defer accepted.Close()
			server := accepted.(*conn)
			must(t, errors.Join(server.SetWriteBuffer(128<<10), client.SetReadBuffer(128<<10)))

			received := make(chan []byte, 1)
			go func() {
				// Long enough for one attempt to time out.
				time.Sleep(stall / 8)
				data, _ := io.ReadAll(io.LimitReader(client, int64(len(part))))
				received <- data
			}()
			must(t, send(server))
			if !bytes.Equal(<-received, part) {
				t.Error("other bytes arrived")
			}
			if err := send(server); !errors.Is(err, os.ErrDeadlineExceeded) {
				t.Errorf("with nobody reading, got %v", err)
			}
		})
	}
}
