//go:build linux

package pxe

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

const hyphenatedMAC = "52-54-00-00-00-0a"

// machine is iPXE with a clock that takes no time.
type machine struct {
	ipxe
	screen strings.Builder
	slept  time.Duration
	// asleep runs in each sleep.
	asleep func()
}

func newMachine(t *testing.T) *machine {
	m := &machine{asleep: func() {}}
	m.ipxe = ipxe{
		console:  &m.screen,
		settings: map[string]string{"netX/mac:hexhyp": hyphenatedMAC},
		load: func(r io.Reader) error {
			// Like cpio, it does not read to the end.
			start := make([]byte, len("initrd"))
			_, err := io.ReadFull(r, start)
			if err == nil && string(start) == "kernel" {
				return errors.New("not an archive")
			}
			return err
		},
		sleep: func(_ context.Context, d time.Duration) error {
			if m.slept += d; m.slept > 24*time.Hour {
				t.Fatalf("it still waits after a day:\n%.1000s", m.screen.String())
			}
			m.asleep()
			return nil
		},
	}
	return m
}

// serveScript has the script at /main, with @ for the server's URL.
func serveScript(t *testing.T, main string) string {
	busy := true
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		content, ok := map[string]string{
			"/main":    "#!ipxe\n" + strings.ReplaceAll(main, "@", "http://"+r.Host+"/"),
			"/returns": "#!ipxe\necho inner\nexit\necho never",
			"/fails":   "#!ipxe\nexit 1",
			"/boots":   "#!ipxe\nboot",
			"/kernel":  "kernel",
			"/busy":    "kernel",
			"/initrd":  "initrd and more",
			"/cut":     "initrd and more",
		}[r.URL.Path]
		switch {
		case !ok:
			w.WriteHeader(http.StatusNotFound)
		case r.URL.Path == "/cut":
			w.Header().Set("Content-Length", "1000")
		case r.URL.Path == "/busy" && busy:
			busy = false
			w.Header().Set("Retry-After", "7")
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = io.WriteString(w, content)
	}))
	t.Cleanup(server.Close)
	return server.URL + "/main"
}

func TestScriptsRunAsInIPXE(t *testing.T) {
	const loaded, ends = "kernel @kernel a b\ninitrd @initrd\n", "does not boot"
	for name, c := range map[string]struct {
		script, echoed, failure string
		slept                   time.Duration
	}{
		"a boot ends the script":         {script: loaded + "boot && echo never\necho never"},
		"a boot ends the caller too":     {script: loaded + "chain @boots\necho never"},
		"a named initrd":                 {script: "kernel @kernel a b\ninitrd --name x @initrd\nboot"},
		"a failure ends the script":      {script: "kernel @absent\necho never", failure: "404"},
		"or":                             {script: "kernel @absent || echo a || echo never", echoed: "a", failure: ends},
		"or nothing":                     {script: "kernel @absent ||\necho a", echoed: "a", failure: ends},
		"and":                            {script: "echo a && iseq 1 2 && echo never\necho never", echoed: "a", failure: `"1" is not "2"`},
		"no precedence":                  {script: "echo a || echo never && echo b", echoed: "a b", failure: ends},
		"semicolon":                      {script: "iseq 1 2 ; echo a", echoed: "a", failure: ends},
		"an operator is a whole word":    {script: "echo a||b # || c", echoed: "a||b", failure: ends},
		"goto ends the line":             {script: "goto x && echo never\necho never\n:x echo a", echoed: "a", failure: ends},
		"no such label":                  {script: "goto x\necho never", failure: "no such label"},
		"a counted loop":                 {script: "set n:int32 1\n:x\nsleep 2\ninc n\niseq ${n} 4 || goto x", slept: 6 * time.Second, failure: ends},
		"settings":                       {script: "echo ${netX/mac:hexhyp}${absent}", echoed: hyphenatedMAC, failure: ends},
		"exit is not caught":             {script: "exit 1 || echo never", failure: "status 1"},
		"chain returns":                  {script: "chain @returns\nchain @fails || echo a", echoed: "inner a", failure: ends},
		"a replacement does not return":  {script: "chain --replace --autofree @fails || echo never\necho never", failure: "status 1"},
		"a replacement that is absent":   {script: "chain --replace @absent || echo a", echoed: "a", failure: ends},
		"not a script":                   {script: "chain @kernel", failure: "not an iPXE script"},
		"imgfree drops the kernel":       {script: loaded + "imgfree\nboot", failure: "no image selected"},
		"imgfree drops the initrd":       {script: loaded + "imgfree\nkernel @kernel\nboot", failure: "no initrd"},
		"an interrupted initrd":          {script: "initrd @cut", failure: "unexpected EOF"},
		"an interrupted kernel":          {script: "kernel @cut ||\nboot", failure: "no image selected"},
		"only Linux sees a bad initrd":   {script: "kernel @kernel\ninitrd @kernel || echo never\nboot || echo never", failure: "not an archive"},
		"the server asks for patience":   {script: "kernel @busy a b\ninitrd @initrd\nboot", slept: 7 * time.Second},
		"no HTTPS":                       {script: "kernel https://127.0.0.1/kernel", failure: "not supported"},
		"no command that stock lacks":    {script: "reboot", failure: "unknown command"},
		"no option that is not modelled": {script: "chain --fast @returns", failure: "unknown option"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			cmdline, err := m.netboot(t.Context(), serveScript(t, c.script))
			if c.failure == "" && (err != nil || cmdline != "a b") || c.failure != "" && (err == nil || !strings.Contains(err.Error(), c.failure)) {
				t.Errorf("got %q, %v; want the failure %q", cmdline, err, c.failure)
			}
			var echoed []string
			for line := range strings.Lines(m.screen.String()) {
				if !strings.HasPrefix(line, "iPXE:") {
					echoed = append(echoed, strings.TrimSpace(line))
				}
			}
			if strings.Join(echoed, " ") != c.echoed || m.slept != c.slept {
				t.Errorf("it slept %s and printed:\n%s", m.slept, m.screen.String())
			}
		})
	}
}

func TestALoopEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	m := newMachine(t)
	m.asleep = cancel
	if _, err := m.netboot(ctx, serveScript(t, ":x\nsleep 1 ||\ngoto x")); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
