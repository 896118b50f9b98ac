//go:build linux

package main

import (
	"fmt"
	"strings"
	"testing"
)

func TestSelectScenarios(t *testing.T) {
	for pattern, want := range map[string]string{
		"":              "^TestA$ ^TestAB$ ^TestC$",
		"TestA":         "^TestA$ ^TestAB$",
		"A$|C":          "^TestA$ ^TestC$",
		"(B|C)/(x|y)/z": "^TestAB$/(x|y)/z (partial) ^TestC$/(x|y)/z (partial)",
		"B/x|C":         "^TestAB$/x (partial) ^TestC$",
		"C/x|C/y":       "^TestC$/x|^TestC$/y (partial)",
		"C/x|C":         "^TestC$",
		`[/|(C]|\/`:     "^TestC$",
		"D":             "no scenario matches RUN=D; there are:\n  TestA\n  TestAB\n  TestC",
		"A|(":           "RUN=A|(: error parsing regexp: missing closing ): `(`",
	} {
		var got []string
		selected, err := selectScenarios([]string{"TestA", "TestAB", "TestC"}, pattern)
		if err != nil {
			got = append(got, fmt.Sprint(err))
		}
		for _, s := range selected {
			if got = append(got, s.pattern); s.partial {
				got = append(got, "(partial)")
			}
		}
		if got := strings.Join(got, " "); got != want {
			t.Errorf("%q: got %q, want %q", pattern, got, want)
		}
	}
}
