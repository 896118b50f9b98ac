//go:build linux

package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
)

// sources is the state of the checkout at one moment.
type sources struct {
	// content is a digest of the files that can change a result. times is one of
	// when they were written, which also shows an edit that was undone.
	content, times string
	// tree identifies the content of the last commit.
	tree string
	// commit is for people to read.
	commit string
}

// digestFor identifies all that a scenario's result depends on. The release
// scenarios clone the last commit, and pack some of its Markdown too.
func (s sources) digestFor(name string) string {
	input := s.content
	if strings.HasPrefix(name, "TestAccRelease") {
		input += s.tree
	}
	return fmt.Sprintf("%.12x", sha256.Sum256([]byte(input)))
}

// matters is false only for files that no scenario builds from or reads.
func matters(path string) bool {
	top, _, _ := strings.Cut(path, "/")
	switch {
	case slices.Contains([]string{"docs", "templates", ".github", ".ci", ".golangci.yml"}, top):
		return false
	case strings.HasSuffix(path, ".md"):
		// There it may be embedded, or a test's data.
		return top == "internal"
	case strings.HasSuffix(path, "_test.go"):
		return strings.HasPrefix(path, packageDir+"/")
	}
	return true
}

func readSources() (s sources, err error) {
	// This is quick, and a scenario that has just ended needs it to be saved.
	ctx := context.Background()
	if s.tree, err = output(ctx, "git", "rev-parse", "HEAD^{tree}"); err != nil {
		return s, err
	}
	if s.commit, err = output(ctx, "git", "describe", "--always", "--dirty", "--exclude=*"); err != nil {
		return s, err
	}
	list, err := output(ctx, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	if err != nil {
		return s, err
	}
	content, times := sha256.New(), sha256.New()
	for _, path := range slices.Compact(slices.Sorted(strings.SplitSeq(list, "\x00"))) {
		info, err := os.Stat(path)
		if !matters(path) || errors.Is(err, fs.ErrNotExist) || (err == nil && info.IsDir()) {
			continue
		}
		if err != nil {
			return s, err
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return s, err
		}
		fmt.Fprintf(content, "%q %t %x\n", path, info.Mode()&0o100 != 0, sha256.Sum256(data))
		fmt.Fprintln(times, info.ModTime().UnixNano())
	}
	s.content, s.times = string(content.Sum(nil)), string(times.Sum(nil))
	return s, nil
}
