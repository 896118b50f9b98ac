//go:build linux

package pxe

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"
)

// ipxe is one run of iPXE. Its settings and images outlast a script.
type ipxe struct {
	console  io.Writer
	load     func(initrd io.Reader) error
	sleep    func(context.Context, time.Duration) error
	settings map[string]string
	images   images
	// booted is set once the kernel has the machine, which ends every script.
	booted bool
}

// script is a script that is running.
type script struct {
	lines []string
	next  int
	// jumped ends the line, and stopped the script.
	jumped, stopped bool
	// replacement runs when this script has stopped.
	replacement *script
}

// netboot runs the boot file, and returns the command line of the kernel that
// it starts. As in iPXE, that file gets one try.
func (x *ipxe) netboot(ctx context.Context, url string) (cmdline string, err error) {
	s, err := x.fetchScript(ctx, url)
	if err == nil {
		err = x.run(ctx, s)
	}
	switch {
	case err != nil:
		fmt.Fprintln(x.console, "iPXE: could not boot:", err)
		return "", err
	case !x.booted:
		return "", errors.New("the script does not boot")
	}
	return x.images.start()
}

var scriptMagic = regexp.MustCompile(`^#!ipxe\s`)

func (x *ipxe) fetchScript(ctx context.Context, url string) (*script, error) {
	var text strings.Builder
	if err := x.fetch(ctx, url, func(r io.Reader) { _, _ = io.Copy(&text, r) }); err != nil {
		return nil, err
	}
	if !scriptMagic.MatchString(text.String()) {
		return nil, fmt.Errorf("%s is not an iPXE script", url)
	}
	return &script{lines: slices.Collect(strings.Lines(text.String()))}, nil
}

// run ends at the first line that fails.
func (x *ipxe) run(ctx context.Context, s *script) error {
	for s.next < len(s.lines) && !s.stopped && !x.booted {
		_, words := splitLabel(s.lines[s.next])
		s.next, s.jumped = s.next+1, false
		if err := x.runLine(ctx, s, words); err != nil {
			return err
		}
		if s.replacement != nil {
			s = s.replacement
		}
	}
	return nil
}

func splitLabel(line string) (label string, words []string) {
	words = strings.Fields(line)
	if len(words) > 0 && strings.HasPrefix(words[0], ":") {
		return words[0][1:], words[1:]
	}
	return "", words
}

// runLine goes from left to right: no operator binds tighter than another, and
// each looks at the last command that ran.
func (x *ipxe) runLine(ctx context.Context, s *script, words []string) (err error) {
	if comment := slices.IndexFunc(words, func(w string) bool { return w[0] == '#' }); comment >= 0 {
		words = words[:comment]
	}
	for due := true; ctx.Err() == nil; {
		end := slices.IndexFunc(words, func(w string) bool { return w == "||" || w == "&&" || w == ";" })
		if end < 0 {
			end = len(words)
		}
		if due {
			err = x.runCommand(ctx, s, x.expand(words[:end]))
		}
		if end == len(words) || s.jumped || s.stopped || x.booted {
			return err
		}
		due = words[end] == ";" || (words[end] == "&&") == (err == nil)
		words = words[end+1:]
	}
	return context.Cause(ctx)
}

var settingReference = regexp.MustCompile(`\$\{[^}]*\}`)

// expand makes nothing of a setting that has no value.
func (x *ipxe) expand(words []string) []string {
	expanded := make([]string, len(words))
	for i, word := range words {
		expanded[i] = settingReference.ReplaceAllStringFunc(word, func(r string) string { return x.settings[r[2:len(r)-1]] })
	}
	return expanded
}
