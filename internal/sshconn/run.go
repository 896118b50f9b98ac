package sshconn

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
)

const (
	// maxStderr keeps an error readable. The end is kept, where the cause is.
	maxStderr = 16 << 10
	// Linux passes the command to the shell as one argument, of at most 128 KiB.
	maxCommand = 128<<10 - 1
)

// ExitError means that a command ran and failed.
type ExitError struct {
	// Status is 128 plus the signal's number for a command that was killed.
	Status int
	Stderr string
}

func (e *ExitError) Error() string {
	if text := strings.TrimSpace(e.Stderr); text != "" {
		return fmt.Sprintf("exit status %d: %s", e.Status, text)
	}
	return fmt.Sprintf("exit status %d", e.Status)
}

// Run runs a program with exactly these arguments; stdin may be nil. A failed
// command gives its output and an *ExitError. After any other error, it is not
// known whether the command ran; ErrLost is one. When ctx ends, Run returns at
// once and asks sshd to terminate the command. No error repeats the arguments
// or the input.
func (c *Conn) Run(ctx context.Context, stdin io.Reader, argv ...string) ([]byte, error) {
	var stdout bytes.Buffer
	err := c.Stream(ctx, stdin, &stdout, argv...)
	if err == nil || errors.As(err, new(*ExitError)) {
		return stdout.Bytes(), err
	}
	return nil, err
}

// Stream is Run for a program whose output is needed while it runs. If ctx ends, stdout may be written to for a moment yet.
func (c *Conn) Stream(ctx context.Context, stdin io.Reader, stdout io.Writer, argv ...string) error {
	command, err := quote(argv)
	if err != nil {
		return err
	}
	if err = c.runInTurn(ctx, stdin, stdout, command); err == nil || errors.As(err, new(*ExitError)) {
		return err
	}
	return c.explain(ctx, err)
}

func (c *Conn) runInTurn(ctx context.Context, stdin io.Reader, stdout io.Writer, command string) error {
	select {
	case c.sessions <- struct{}{}:
	case <-ctx.Done():
		return fmt.Errorf("waiting for a free SSH session: %w", ctx.Err())
	}

	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	done := make(chan error, 1)
	go func() {
		defer func() { <-c.sessions }()
		done <- c.run(ctx, abort, stdin, stdout, command)
	}()
	select {
	case err := <-done:
		if ctx.Err() == nil {
			return err
		}
	case <-ctx.Done():
	}
	return fmt.Errorf("the command over SSH was given up: %w", context.Cause(ctx))
}

func (c *Conn) run(ctx context.Context, abort context.CancelCauseFunc, stdin io.Reader, stdout io.Writer, command string) error {
	session, err := c.openSession(ctx)
	if err != nil {
		return fmt.Errorf("opening an SSH session: %w", err)
	}
	defer session.Close()
	var stderr tail
	session.Stdout, session.Stderr = stdout, &stderr
	input, err := session.StdinPipe()
	if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := session.Start(command); err != nil {
		// The library's text may quote the command.
		return errors.New("the SSH server did not start the command")
	}
	defer context.AfterFunc(ctx, func() {
		_ = session.Signal(ssh.SIGTERM)
		_ = session.Close()
	})()
	go feed(input, stdin, abort)

	err = session.Wait()
	if exit, ok := errors.AsType[*ssh.ExitError](err); ok {
		return &ExitError{Status: exit.ExitStatus(), Stderr: string(stderr)}
	}
	if err != nil {
		return fmt.Errorf("the command's end was not reported: %w", err)
	}
	return nil
}

// openSession outlasts a brief refusal: sshd goes on counting a session for a
// moment after it has ended.
func (c *Conn) openSession(ctx context.Context) (*ssh.Session, error) {
	for delay := 10 * time.Millisecond; ; delay *= 2 {
		session, err := c.client.NewSession()
		if _, refused := errors.AsType[*ssh.OpenChannelError](err); !refused || delay > 2*time.Second {
			return session, err
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return nil, err
		}
	}
}

// feed ignores a failed write, since a command need not read its input. A
// failed read aborts the command instead of passing for the end of the input.
func feed(to io.WriteCloser, from io.Reader, abort context.CancelCauseFunc) {
	buffer := make([]byte, 32<<10)
	for from != nil {
		n, err := from.Read(buffer)
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			abort(fmt.Errorf("reading its input: %w", err))
			return
		}
	}
	_ = to.Close()
}

// quote makes a POSIX shell pass argv on unchanged. Even plain words are quoted,
// or the first could be taken for a keyword or an assignment.
func quote(argv []string) (string, error) {
	if len(argv) == 0 {
		return "", errors.New("no command to run")
	}
	words := make([]string, len(argv))
	for i, arg := range argv {
		if strings.ContainsRune(arg, 0) {
			return "", fmt.Errorf("argument %d of the command holds a NUL byte, which no program can be given", i)
		}
		words[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
	}
	command := strings.Join(words, " ")
	if len(command) > maxCommand {
		return "", fmt.Errorf("the command is %d bytes long, and the limit is %d", len(command), maxCommand)
	}
	return command, nil
}

// tail keeps the last maxStderr bytes written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-maxStderr):]
	return len(p), nil
}
