package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

// logPrefix is how the testing package starts a message.
var logPrefix = regexp.MustCompile(`^\s+\S+\.go:\d+: `)

type event struct{ Action, Package, Test, Output string }

type testID struct{ pkg, name string }

func (id testID) String() string { return strings.TrimSpace(path.Base(id.pkg) + " " + id.name) }

type report struct {
	out                     io.Writer
	journey, journeySkipped string
	noSkip                  bool

	// held is the output of tests that have not ended, shown only if they fail.
	held            map[testID][]string
	passed          int
	failed, skipped []string
	journeyRan      bool
}

func (r *report) run(in io.Reader) error {
	r.held = map[testID][]string{}
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, 16<<20)
	for lines.Scan() {
		var e event
		if json.Unmarshal(lines.Bytes(), &e) != nil {
			fmt.Fprintln(r.out, lines.Text())
			continue
		}
		r.handle(e)
	}
	if err := lines.Err(); err != nil {
		return err
	}
	return r.conclude()
}

func (r *report) handle(e event) {
	id := testID{e.Package, e.Test}
	top, _, _ := strings.Cut(e.Test, "/")
	live := top != "" && top == r.journey
	r.journeyRan = r.journeyRan || live

	switch e.Action {
	case "build-output":
		fmt.Fprint(r.out, e.Output)
	case "output":
		r.held[id] = append(r.held[id], e.Output)
		if live {
			fmt.Fprint(r.out, e.Output)
		}
	case "pass", "skip", "fail":
		r.end(id, e.Action, live)
	}
}

func (r *report) end(id testID, action string, shown bool) {
	output := r.held[id]
	delete(r.held, id)
	switch {
	case action == "fail":
		if id.name == "" {
			r.failUnfinished(id.pkg)
		}
		if !shown {
			fmt.Fprint(r.out, strings.Join(output, ""))
		}
		r.failed = append(r.failed, id.String())
	case id.name == "":
		if action == "pass" && len(output) > 0 {
			fmt.Fprint(r.out, output[len(output)-1])
		}
	case action == "pass":
		r.passed++
	default:
		r.skipped = append(r.skipped, id.String()+": "+lastMessage(output))
	}
}

// failUnfinished shows the tests that a timeout or a crash cut short.
func (r *report) failUnfinished(pkg string) {
	for _, id := range slices.SortedFunc(maps.Keys(r.held), func(a, b testID) int { return strings.Compare(a.name, b.name) }) {
		if id.pkg == pkg {
			r.end(id, "fail", id.name == r.journey)
		}
	}
}

func lastMessage(output []string) string {
	for _, line := range slices.Backward(output) {
		if prefix := logPrefix.FindString(line); prefix != "" {
			return strings.TrimSpace(line[len(prefix):])
		}
	}
	return "no reason given"
}

func (r *report) conclude() error {
	switch {
	case r.journeySkipped != "":
		r.skipped = append(r.skipped, r.journey+": "+r.journeySkipped)
	case r.journey != "" && !r.journeyRan:
		r.failed = append(r.failed, r.journey+" did not run")
	}
	fmt.Fprintf(r.out, "\n%d tests passed.\n", r.passed)
	if len(r.failed) > 0 {
		fmt.Fprintf(r.out, "Failed:\n  %s\n", strings.Join(r.failed, "\n  "))
	}
	if len(r.skipped) > 0 {
		fmt.Fprintf(r.out, "Skipped:\n  %s\n", strings.Join(r.skipped, "\n  "))
	} else {
		fmt.Fprintln(r.out, "Nothing was skipped.")
	}

	switch {
	case len(r.failed) > 0:
		return errors.New("not every test passed")
	case r.passed == 0:
		return errors.New("no test ran")
	case r.noSkip && len(r.skipped) > 0:
		return errors.New("tests were skipped, and LIVEBOOT_NO_SKIP is set")
	}
	return nil
}
