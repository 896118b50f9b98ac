//go:build linux

package pxe

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
)

// images are what iPXE has loaded since it last freed them.
type images struct {
	kernel, initrd bool
	cmdline        string
	// damage is why an initrd that arrived whole could not be unpacked. iPXE
	// does not look inside, so only the kernel finds out.
	damage error
}

func (i images) start() (cmdline string, err error) {
	if !i.initrd {
		return "", errors.New("the kernel has no initrd")
	}
	if i.damage != nil {
		return "", i.damage
	}
	return i.cmdline, nil
}

// runCommand takes an empty command for a success, which is how a line that
// ends in || ignores a failure.
func (x *ipxe) runCommand(ctx context.Context, s *script, words []string) error {
	if len(words) == 0 {
		return nil
	}
	err := x.dispatch(ctx, s, words[0], words[1:])
	if err != nil {
		fmt.Fprintf(x.console, "iPXE: %s failed: %v\n", words[0], err)
	}
	return err
}

func (x *ipxe) dispatch(ctx context.Context, s *script, command string, args []string) error {
	switch n := len(args); {
	case command == "chain" && n > 0:
		return x.chain(ctx, s, args[:n-1], args[n-1])
	case command == "kernel" && n > 0:
		return x.kernel(ctx, args[0], args[1:])
	case command == "initrd" && (n == 1 || n == 3 && args[0] == "--name"):
		return x.initrd(ctx, args[n-1])
	case command == "imgfree" && n == 0:
		x.images = images{}
	case command == "boot" && n == 0:
		if x.booted = x.images.kernel; !x.booted {
			return errors.New("no image selected")
		}
	case command == "goto" && n == 1:
		return s.jump(args[0])
	case command == "exit" && n <= 1:
		s.stopped = true
		if n == 1 && args[0] != "0" {
			return fmt.Errorf("the script exits with status %s", args[0])
		}
	case command == "sleep" && n == 1:
		seconds, err := strconv.ParseUint(args[0], 0, 32)
		if err != nil {
			return err
		}
		return x.sleep(ctx, time.Duration(seconds)*time.Second)
	case command == "echo":
		fmt.Fprintln(x.console, strings.Join(args, " "))
	case command == "set" && n == 2 && strings.HasSuffix(args[0], ":int32"):
		if _, err := strconv.ParseInt(args[1], 10, 32); err != nil {
			return err
		}
		x.settings[strings.TrimSuffix(args[0], ":int32")] = args[1]
	case command == "inc" && n == 1:
		// A setting that has no value counts as zero.
		value, _ := strconv.Atoi(x.settings[args[0]])
		x.settings[args[0]] = strconv.Itoa(value + 1)
	case command == "iseq" && n == 2:
		if args[0] != args[1] {
			return fmt.Errorf("%q is not %q", args[0], args[1])
		}
	default:
		return fmt.Errorf("unknown command %q with the arguments %q", command, args)
	}
	return nil
}

func (s *script) jump(label string) error {
	line := slices.IndexFunc(s.lines, func(line string) bool {
		found, _ := splitLabel(line)
		return found != "" && found == label
	})
	if line < 0 {
		return fmt.Errorf("no such label %q", label)
	}
	s.next, s.jumped = line, true
	return nil
}

// chain fails if the other script does, unless that one replaces the caller.
func (x *ipxe) chain(ctx context.Context, caller *script, options []string, url string) error {
	for _, option := range options {
		if option != "--replace" && option != "--autofree" {
			return fmt.Errorf("unknown option %q", option)
		}
	}
	s, err := x.fetchScript(ctx, url)
	if err != nil {
		return err
	}
	if slices.Contains(options, "--replace") {
		caller.replacement, caller.stopped = s, true
		return nil
	}
	return x.run(ctx, s)
}

func (x *ipxe) kernel(ctx context.Context, url string, args []string) error {
	if err := x.fetch(ctx, url, func(io.Reader) {}); err != nil {
		return err
	}
	x.images.kernel, x.images.cmdline = true, strings.Join(args, " ")
	return nil
}

func (x *ipxe) initrd(ctx context.Context, url string) error {
	var damage error
	if err := x.fetch(ctx, url, func(r io.Reader) { damage = x.load(r) }); err != nil {
		return err
	}
	x.images.initrd, x.images.damage = true, errors.Join(x.images.damage, damage)
	return nil
}
