//go:build linux

// Package sys is how the agent runs programs, and writes files that outlast a power cut.
package sys

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"strings"
)

// Run runs a program to its end, and returns its standard output. A failure has the
// program's name and the end of its standard error, and never its arguments.
func Run(name string, args ...string) (string, error) {
	return Output(exec.Command(name, args...))
}

// Do is Run, for a program whose output is of no use.
func Do(name string, args ...string) error {
	_, err := Run(name, args...)
	return err
}

// Feed is Run, with standard input.
func Feed(input, name string, args ...string) (string, error) {
	cmd := exec.Command(name, args...)
	cmd.Stdin = strings.NewReader(input)
	return Output(cmd)
}

// Output is Run, for a command that has been set up.
func Output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if text := Tail(stderr.String(), 10); err != nil && text != "" {
		err = fmt.Errorf("%s: %w: %s", cmd.Args[0], err, text)
	} else if err != nil {
		err = fmt.Errorf("%s: %w", cmd.Args[0], err)
	}
	return string(output), err
}

// ExitCode is 0 for no error, and -1 for a program that did not run to its end.
func ExitCode(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	} else if err != nil {
		return -1
	}
	return 0
}

// Tail returns the last lines of a text.
func Tail(text string, lines int) string {
	all := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(all[max(0, len(all)-lines):], "\n")
}

// UnitProperty returns one of systemd's properties of a unit, or nothing if it cannot be read.
func UnitProperty(unit, property string) string {
	value, _ := Run("systemctl", "show", "--property", property, "--value", unit)
	return strings.TrimSpace(value)
}
