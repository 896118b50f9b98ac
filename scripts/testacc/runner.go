//go:build linux

package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const packageDir = "internal/acceptance"

var (
	errInterrupted = errors.New("interrupted; run it again to resume")
	errEdited      = errors.New("the sources changed during the run, so the step that was under way does not count; run it again")
)

type runner struct {
	pattern       string
	again, status bool
	timeout       time.Duration
	store         store

	binary    string
	sources   sources
	scenarios []*scenario
}

func (r *runner) run(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "testacc")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	r.binary = filepath.Join(dir, "acceptance.test")
	if !r.status {
		lock, err := r.store.lock()
		if err != nil {
			return err
		}
		defer lock.Close()
	}
	if err = r.list(ctx); err == nil && !r.status {
		err = r.runPending(ctx)
	}
	// Ctrl-C also reaches git and the builds, whose errors then say nothing new.
	if err != nil && ctx.Err() != nil {
		return errInterrupted
	}
	return err
}

// list builds the test binary, and finds the scenarios and their saved results.
func (r *runner) list(ctx context.Context) (err error) {
	if r.sources, err = readSources(); err != nil {
		return err
	}
	if _, err := output(ctx, "go", "test", "-c", "-o", r.binary, "./"+packageDir); err != nil {
		return err
	}
	names, err := output(ctx, r.binary, "-test.list", "^Test")
	if err != nil {
		return err
	}
	if r.scenarios, err = selectScenarios(strings.Fields(names), r.pattern); err != nil {
		return err
	}
	return r.load()
}

func (r *runner) load() (err error) {
	for _, s := range r.scenarios {
		if s.lastPass, err = r.store.load(s.name, lastPassKey); err != nil {
			return err
		}
		if !s.partial {
			if s.result, err = r.store.load(s.name, r.sources.digestFor(s.name)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *runner) runPending(ctx context.Context) error {
	// bin/ was built before the sources were read, and perhaps before an edit.
	if _, err := output(ctx, "make", "lab-binaries"); err != nil {
		return err
	}
	if err := cmp.Or(r.checkSources(""), r.load()); err != nil {
		return err
	}
	var pending []*scenario
	for _, s := range r.scenarios {
		if r.again && s.result.Outcome == passed {
			if err := r.store.forget(s.name, r.sources.digestFor(s.name)); err != nil {
				return err
			}
			s.result = result{}
		}
		if s.result.Outcome != passed {
			pending = append(pending, s)
		}
	}
	// Those that have not run come first, and then those that have waited longest.
	slices.SortStableFunc(pending, func(a, b *scenario) int { return a.result.Ended.Compare(b.result.Ended) })

	for i, s := range pending {
		fmt.Printf("\n%s (%d of %d)\n", s.name, i+1, len(pending))
		got, err := r.execute(ctx, s)
		if err != nil {
			return err
		}
		if err := r.checkSources(s.name); err != nil {
			return err
		}
		s.result = got
		if !s.partial {
			err = r.store.save(s.name, r.sources.digestFor(s.name), got)
		}
		if err := cmp.Or(err, r.load(), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// checkSources fails if what the scenario reads was touched since the last look.
func (r *runner) checkSources(name string) error {
	now, err := readSources()
	if err != nil {
		return err
	}
	if now.times != r.sources.times || now.digestFor(name) != r.sources.digestFor(name) {
		return errEdited
	}
	r.sources = now
	return nil
}

// execute runs one scenario. An error means that it came to no result.
func (r *runner) execute(ctx context.Context, s *scenario) (result, error) {
	self, selfErr := os.Executable()
	asRoot, err := filepath.Abs("scripts/as-root")
	if err := cmp.Or(selfErr, err); err != nil {
		return result{}, err
	}
	log, err := os.Create(r.store.log(s.name))
	if err != nil {
		return result{}, err
	}
	defer log.Close()

	cmd := exec.CommandContext(ctx, asRoot, self, superviseCommand,
		r.binary, "-test.v", "-test.timeout", r.timeout.String(), "-test.run", s.pattern)
	var text bytes.Buffer
	out := io.MultiWriter(&text, log, os.Stdout)
	cmd.Dir, cmd.Stdout, cmd.Stderr = packageDir, out, out
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		return result{}, err
	}
	cmd.Cancel = lifeline.Close
	defer keepSudo()()
	start := time.Now()
	err = cmd.Run()

	got := result{Took: time.Since(start), Ended: time.Now(), Commit: r.sources.commit}
	says := func(part string) bool { return bytes.Contains(text.Bytes(), []byte(part)) }
	switch {
	case err != nil && ctx.Err() != nil, cmd.ProcessState.ExitCode() == exitInterrupted:
		return result{}, errInterrupted
	case !says("=== RUN   " + s.name + "\n"):
		return result{}, fmt.Errorf("%s did not start; the cause is above", s.name)
	case err == nil && says("--- SKIP: "+s.name):
		// Go passes a test whose subtests were skipped.
		got.Outcome = skipped
	case err != nil || !says("--- PASS: "+s.name+" ("):
		got.Outcome = failed
	case s.partial:
		got.Outcome = partlyRun
	default:
		got.Outcome = passed
	}
	return got, nil
}

// keepSudo renews sudo's memory of the password, which a scenario can outlast.
// Otherwise the next one would wait at a prompt with nobody there.
func keepSudo() (stop func()) {
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		for os.Geteuid() != 0 {
			select {
			case <-ctx.Done():
				return
			case <-time.After(time.Minute):
				_ = exec.CommandContext(ctx, "sudo", "--non-interactive", "--validate").Run()
			}
		}
	}()
	return stop
}

func output(ctx context.Context, name string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Stderr = os.Stderr
	text, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w", name, strings.Join(args, " "), err)
	}
	return strings.TrimSuffix(string(text), "\n"), nil
}
