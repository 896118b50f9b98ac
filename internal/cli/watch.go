package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"reflect"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/status"
)

const (
	watchInterval = time.Second
	clearScreen   = "\x1b[H\x1b[2J"
)

// watch redraws a terminal, and elsewhere prints each change, until ctx ends.
// It outlasts the server, since an embedded one comes and goes with the apply,
// and leaves the last report on show.
func (v view) watch(ctx context.Context, out, errOut io.Writer) error {
	redraw := !v.json && isTerminal(out)
	var shown *status.Report
	var complaint string
	for {
		switch report, err := v.fetch(ctx); {
		case ctx.Err() != nil:
			return nil
		case err != nil:
			if err.Error() != complaint {
				fmt.Fprintln(errOut, "Waiting:", err)
			}
			shown, complaint = nil, err.Error()
		case redraw || shown == nil || !reflect.DeepEqual(report.Machines, shown.Machines):
			if err := v.writeFrame(out, report, redraw); err != nil {
				return err
			}
			shown, complaint = &report, ""
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(watchInterval):
		}
	}
}

// writeFrame writes once, so that the screen does not flicker.
func (v view) writeFrame(out io.Writer, report status.Report, redraw bool) error {
	var frame bytes.Buffer
	if redraw {
		frame.WriteString(clearScreen)
	}
	if err := v.write(&frame, report); err != nil {
		return err
	}
	if !v.json {
		frame.WriteString("\n")
	}
	_, err := frame.WriteTo(out)
	return err
}

func isTerminal(out io.Writer) bool {
	file, ok := out.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}
