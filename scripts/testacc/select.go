//go:build linux

package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// scenario is a top-level test.
type scenario struct {
	name string
	// pattern runs it alone, or only some of its subtests if partial is set.
	pattern string
	partial bool

	result, lastPass result
}

// selectScenarios returns the tests that go test -run would start.
func selectScenarios(names []string, pattern string) ([]*scenario, error) {
	var selected []*scenario
	for _, name := range names {
		whole := "^" + name + "$"
		var patterns []string
		for _, alternative := range split(pattern, '|') {
			top := split(alternative, '/')[0]
			matches, err := regexp.MatchString(top, name)
			if err != nil {
				return nil, fmt.Errorf("RUN=%s: %w", pattern, err)
			}
			if matches {
				patterns = append(patterns, whole+alternative[len(top):])
			}
		}
		if slices.Contains(patterns, whole) {
			selected = append(selected, &scenario{name: name, pattern: whole})
		} else if len(patterns) > 0 {
			selected = append(selected, &scenario{name: name, pattern: strings.Join(patterns, "|"), partial: true})
		}
	}
	if len(selected) == 0 {
		return nil, fmt.Errorf("no scenario matches RUN=%s; there are:\n  %s", pattern, strings.Join(names, "\n  "))
	}
	return selected, nil
}

// split cuts a regular expression at each separator outside brackets and parentheses.
func split(pattern string, separator byte) []string {
	var parts []string
	start, depth, inClass := 0, 0, false
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case c == '[' || inClass:
			inClass = c != ']'
		case c == '(':
			depth++
		case c == ')':
			depth--
		case c == separator && depth == 0:
			parts, start = append(parts, pattern[start:i]), i+1
		}
	}
	return append(parts, pattern[start:])
}
