//go:build linux

package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab"
)

const sessionFile = lab.Dir + "/session.json"

// session is what later commands need to know of the rack's operator.
type session struct {
	// Dir is where commands run. If it is empty, they run where they are typed.
	Dir string
	Env []string
}

// start brings up a rack with a standing boot server, which outlive this process.
// prepare fills the workspace, and returns the session's directory.
func start(ctx context.Context, plan lab.Plan, provider string, out io.Writer, prepare func(*lab.Workspace) (string, error)) (w *lab.Workspace, err error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if provider, err = filepath.Abs(provider); err != nil {
		return nil, err
	}
	rack, err := lab.Start(ctx, program, plan, out)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, rack.Stop())
		}
	}()
	if w, err = rack.Workspace("demo", provider); err != nil {
		return nil, err
	}
	dir, err := prepare(w)
	if err != nil {
		return nil, err
	}
	if err := w.Serve(context.WithoutCancel(ctx), provider); err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(session{Dir: dir, Env: w.Env})
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(sessionFile, encoded, 0o600); err != nil {
		return nil, err
	}
	return w, rack.Release()
}

// Exec runs a command on the operator's host, on this process's terminal.
func Exec(ctx context.Context, args []string) error {
	rack, err := lab.Attach()
	if err != nil {
		return err
	}
	encoded, err := os.ReadFile(sessionFile)
	if err != nil {
		return fmt.Errorf("the running rack was started by neither rack up nor rack demo: %w", err)
	}
	var s session
	if err := json.Unmarshal(encoded, &s); err != nil {
		return err
	}
	if s.Dir == "" {
		if s.Dir, err = os.Getwd(); err != nil {
			return err
		}
	}
	w := &lab.Workspace{Rack: rack, Dir: s.Dir, Env: s.Env}
	// Ctrl-C reaches the command from the terminal, and it decides when to end.
	cmd := w.Command(context.WithoutCancel(ctx), args[0], args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = os.Stdin, os.Stdout, os.Stderr, nil
	return cmd.Run()
}
