package status

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/testenv"
)

// patience is long because a browser on a busy machine is slow.
const patience = 90 * time.Second

// chromium is one tab, driven by the DevTools protocol over a pair of pipes:
// JSON messages that each end in a NUL.
type chromium struct {
	commands, answers *os.File
	reader            *bufio.Reader
	session           string
	lastID            int
	// complaints are uncaught exceptions and breaches of the page's policy.
	complaints []string
}

// startChromium starts a browser that can reach 127.0.0.1 and nothing else.
func startChromium(t *testing.T) *chromium {
	t.Helper()
	home := t.TempDir()
	cmd := exec.Command(testenv.Tool(t, "chromium"), "--headless", "--remote-debugging-pipe", "--user-data-dir="+home,
		"--no-first-run", "--disable-gpu", "--disable-dev-shm-usage", "--disable-extensions", "--disable-smooth-scrolling",
		"--disable-background-networking", "--disable-component-update", "--disable-features=MediaRouter",
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	cmd.Env = append(os.Environ(), "HOME="+home, "XDG_CONFIG_HOME="+home, "XDG_CACHE_HOME="+home)
	theirCommands, commands, err := os.Pipe()
	must(t, err)
	answers, theirAnswers, err := os.Pipe()
	must(t, err)
	cmd.ExtraFiles = []*os.File{theirCommands, theirAnswers}
	// Its children inherit this, so Wait also waits for them to leave the profile.
	var log bytes.Buffer
	cmd.Stderr, cmd.WaitDelay = &log, patience
	must(t, cmd.Start())
	theirCommands.Close()
	theirAnswers.Close()
	t.Cleanup(func() {
		commands.Close() // which tells it to quit
		kill := time.AfterFunc(patience, func() { _ = cmd.Process.Kill() })
		defer kill.Stop()
		if err := cmd.Wait(); err != nil {
			t.Logf("chromium: %v\n%s", err, &log)
		}
		answers.Close()
	})

	c := &chromium{commands: commands, answers: answers, reader: bufio.NewReader(answers)}
	target := c.call(t, "Target.createTarget", `{"url": "about:blank"}`).TargetID
	c.session = c.call(t, "Target.attachToTarget", fmt.Sprintf(`{"targetId": %q, "flatten": true}`, target)).SessionID
	c.call(t, "Runtime.enable", `{}`)
	c.call(t, "Log.enable", `{}`)
	c.call(t, "Emulation.setFocusEmulationEnabled", `{"enabled": true}`)
	return c
}

// result has the fields of every answer that the tests read.
type result struct {
	TargetID, SessionID string
	Result              struct{ Value string }
	ExceptionDetails    json.RawMessage
}

func (c *chromium) call(t *testing.T, method, params string) result {
	t.Helper()
	c.lastID++
	_, err := fmt.Fprintf(c.commands, `{"id": %d, "sessionId": %q, "method": %q, "params": %s}`+"\x00", c.lastID, c.session, method, params)
	must(t, err)
	must(t, c.answers.SetReadDeadline(time.Now().Add(patience)))
	for {
		raw, err := c.reader.ReadBytes(0)
		must(t, err)
		var message struct {
			ID     int
			Method string
			Params struct {
				Entry struct{ Source, Level string }
			}
			Result result
			Error  json.RawMessage
		}
		must(t, json.Unmarshal(raw[:len(raw)-1], &message))
		switch entry := message.Params.Entry; {
		case message.Method == "Runtime.exceptionThrown", entry.Level == "error" && entry.Source != "network":
			c.complaints = append(c.complaints, string(raw))
		case message.ID != c.lastID:
		case message.Error != nil:
			t.Fatalf("%s: %s", method, message.Error)
		default:
			return message.Result
		}
	}
}

func quote(t *testing.T, text string) []byte {
	t.Helper()
	quoted, err := json.Marshal(text)
	must(t, err)
	return quoted
}

// eval gives the value of a JavaScript expression as a string, or what it threw.
// As in the browser's console, $ and $$ find elements.
func (c *chromium) eval(t *testing.T, expression string) string {
	t.Helper()
	got := c.call(t, "Runtime.evaluate", fmt.Sprintf(`{"expression": %s, "includeCommandLineAPI": true}`, quote(t, "String("+expression+")")))
	return got.Result.Value + string(got.ExceptionDetails)
}

// expect waits for an expression to have a value.
func (c *chromium) expect(t *testing.T, expression, want string) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for got := c.eval(t, expression); got != want; got = c.eval(t, expression) {
		if time.Now().After(deadline) {
			t.Fatalf("%s\n got %s\nwant %s\n%s", expression, got, want, c.complaints)
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func (c *chromium) resize(t *testing.T, width, height int) {
	t.Helper()
	c.call(t, "Emulation.setDeviceMetricsOverride", fmt.Sprintf(`{"width": %d, "height": %d, "deviceScaleFactor": 1, "mobile": false}`, width, height))
}

// press presses Tab, Enter or the key of one character.
func (c *chromium) press(t *testing.T, key string) {
	t.Helper()
	text, code := key, 0
	switch key {
	case "Tab":
		text, code = "", 9
	case "Enter":
		text, code = "\r", 13
	}
	for _, kind := range []string{"keyDown", "keyUp"} {
		c.call(t, "Input.dispatchKeyEvent", fmt.Sprintf(`{"type": %q, "key": %q, "text": %q, "windowsVirtualKeyCode": %d}`, kind, key, text, code))
	}
}

// drag takes the mouse from an element's left edge to the right. With no distance it is a click.
func (c *chromium) drag(t *testing.T, element string, distance int) {
	t.Helper()
	var x, y int
	_, err := fmt.Sscanf(c.eval(t, `(box => [box.left + 1, box.top + box.height / 2].map(Math.round))(`+element+`.getBoundingClientRect())`), "%d,%d", &x, &y)
	must(t, err)
	const event = `{"type": %q, "x": %d, "y": %d, "button": "left", "buttons": 1, "clickCount": 1}`
	c.call(t, "Input.dispatchMouseEvent", fmt.Sprintf(event, "mousePressed", x, y))
	c.call(t, "Input.dispatchMouseEvent", fmt.Sprintf(event, "mouseMoved", x+distance, y))
	c.call(t, "Input.dispatchMouseEvent", fmt.Sprintf(event, "mouseReleased", x+distance, y))
}
