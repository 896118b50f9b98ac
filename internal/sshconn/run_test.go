package sshconn

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"pgregory.net/rapid"
)

func TestArgumentsStayText(t *testing.T) {
	conn := startServer(t).connect(t)
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		check(t, seed.Set("1"))
	}
	piece := rapid.OneOf(
		rapid.SampledFrom([]string{"'", `"`, `\`, "$(echo x)", "`echo x`", "$HOME", "~", "*", "{a,b}", "!", "#", ";", "&&", "|", " ", "\t", "\n", "\r", "-n", "é", `'\''`}),
		rapid.Map(rapid.ByteMin(0x7f), func(b byte) string { return string([]byte{b}) }),
		rapid.StringMatching(`[\x01-\x09a-z=%]{0,3}`),
	)
	word := rapid.Map(rapid.SliceOf(piece), func(pieces []string) string { return strings.Join(pieces, "") })
	rapid.Check(t, func(t *rapid.T) {
		args := rapid.SliceOfN(word, 1, 8).Draw(t, "args")
		got, err := conn.Run(t.Context(), nil, append([]string{"printf", `%s\0`}, args...)...)
		if want := strings.Join(args, "\x00") + "\x00"; err != nil || string(got) != want {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	})
}

func TestRun(t *testing.T) {
	conn := startServer(t).connect(t)
	large := bytes.Repeat([]byte("0123456789\x00\xff"), 500_000)

	t.Run("passes input and output through", func(t *testing.T) {
		if got := must(conn.Run(t.Context(), bytes.NewReader(large), "cat"))(t); !bytes.Equal(got, large) {
			t.Errorf("got %d bytes, unlike the %d sent", len(got), len(large))
		}
	})
	t.Run("lets a command ignore its input", func(t *testing.T) {
		must(conn.Run(t.Context(), bytes.NewReader(large), "true"))(t)
	})
	t.Run("reports the status and both outputs of a failure", func(t *testing.T) {
		stdout, err := conn.Run(t.Context(), nil, "sh", "-c", "echo out; echo why >&2; exit 3")
		if exit, ok := errors.AsType[*ExitError](err); !ok || *exit != (ExitError{3, "why\n"}) || string(stdout) != "out\n" {
			t.Errorf("got %q, %v", stdout, err)
		}
	})
	t.Run("keeps the end of a long complaint", func(t *testing.T) {
		_, err := conn.Run(t.Context(), bytes.NewReader(large), "sh", "-c", "cat >&2; echo why >&2; exit 1")
		if exit, ok := errors.AsType[*ExitError](err); !ok || len(exit.Stderr) != maxStderr || !strings.HasSuffix(exit.Stderr, "why\n") {
			t.Errorf("got %.100v", err)
		}
	})
	t.Run("takes the first word for a program", func(t *testing.T) {
		_, err := conn.Run(t.Context(), nil, "A=b", "true")
		wantError(t, err, "exit status 127")
	})
	t.Run("fails when the input does", func(t *testing.T) {
		broken := errors.New("broken input")
		if _, err := conn.Run(t.Context(), io.MultiReader(strings.NewReader("half"), iotest.ErrReader(broken)), "cat"); !errors.Is(err, broken) {
			t.Errorf("got %v", err)
		}
	})
	t.Run("refuses what no shell could run", func(t *testing.T) {
		for want, argv := range map[string][]string{"no command": nil, "NUL": {"echo", "a\x00b"}, "limit": {"echo", strings.Repeat("a", maxCommand)}} {
			_, err := conn.Run(t.Context(), nil, argv...)
			wantError(t, err, want)
		}
	})
	t.Run("queues more commands than sshd allows", func(t *testing.T) {
		var wg sync.WaitGroup
		for i := range 40 {
			wg.Go(func() {
				got, err := conn.Run(t.Context(), nil, "sh", "-c", `sleep 0.05; printf "$0"`, fmt.Sprint(i))
				if err != nil || string(got) != fmt.Sprint(i) {
					t.Errorf("command %d: got %q, %v", i, got, err)
				}
			})
		}
		wg.Wait()
	})
}

func TestRunEndsWithItsContextAndTheConnectionLivesOn(t *testing.T) {
	s := startServer(t)
	conn, marker := s.connect(t), filepath.Join(s.dir, "started")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() {
		for ctx.Err() == nil {
			if _, err := os.Stat(marker); err == nil {
				cancel()
			}
			time.Sleep(10 * time.Millisecond)
		}
	}()
	_, err := conn.Run(ctx, nil, "sh", "-c", `touch "$0"; while test -e "$0"; do sleep 0.1; done`, marker)
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	must(conn.Run(t.Context(), nil, "true"))(t)
}
