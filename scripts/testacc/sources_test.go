//go:build linux

package main

import "testing"

func TestDigest(t *testing.T) {
	c := newCheckout(t)
	t.Chdir(c.dir)
	read := func() sources {
		s, err := readSources()
		c.must(err)
		return s
	}
	for _, step := range []struct {
		command      string
		all, release bool
	}{
		{command: "mkdir docs templates bin; touch docs/a templates/a bin/a README.md internal/unit_test.go GNUmakefile"},
		{command: "echo 1 >new.go", all: true, release: true},
		{command: "git add ."},
		{command: "git commit -m next", release: true},
		{command: "git commit --amend -m reworded"},
		{command: "echo 2 >new.go", all: true, release: true},
		{command: "chmod +x new.go", all: true, release: true},
		{command: "mv new.go other.go", all: true, release: true},
		{command: "rm other.go", all: true, release: true},
		{command: "touch internal/embedded.md", all: true, release: true},
		{command: "touch internal/acceptance/more_test.go", all: true, release: true},
	} {
		before := read()
		c.shell(step.command)
		after := read()
		for name, want := range map[string]bool{"TestAccLive": step.all, "TestAccReleaseSource": step.release} {
			if got := before.digestFor(name) != after.digestFor(name); got != want {
				t.Errorf("%s: the digest for %s changed: %t, want %t", step.command, name, got, want)
			}
		}
	}
}
